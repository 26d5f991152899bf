// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/inspect.h"

#include "analysis/pipeline.h"
#include "base/digest.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

void accumulate(Moments& total, const Moments& part)
{
    total.nonFinite.nan += part.nonFinite.nan;
    total.nonFinite.inf += part.nonFinite.inf;
    total.count += part.count;
    total.min = std::min(total.min, part.min);
    total.max = std::max(total.max, part.max);
    total.sum += part.sum;
    total.sumOfSquares += part.sumOfSquares;
}

Statistics statisticsOf(const Tensor& tensor, const Moments& total)
{
    if (total.count == 0 || tensor.kind != TensorKind::Dense || isComplex(tensor.dtype))
        return {total.nonFinite.nan, total.nonFinite.inf};
    return {total.nonFinite.nan,          total.nonFinite.inf, total.min, total.max, total.sum / double(total.count),
            std::sqrt(total.sumOfSquares)};
}

Result<std::vector<Statistics>> measure(const std::vector<Tensor>& tensors, const Calculator& calculator, Task& task)
{
    std::vector<Operands> operands;
    std::vector<std::size_t> owners;
    for (const std::size_t i : readingOrder(tensors)) {
        for (const Tensor& part : denseParts(tensors[i])) {
            operands.push_back({&part});
            owners.push_back(i);
        }
    }
    std::vector<Moments> totals(tensors.size());
    CAIRN_TRY(forEachChunk<Moments>(
        operands, calculator, task, [&](const ChunkPair& chunks) { return calculator.moments(chunks[0]); },
        [&](std::size_t index, const Result<Moments>& part) -> Result<> {
            accumulate(totals[owners[index]], CAIRN_TRY(part));
            return {};
        }));
    std::vector<Statistics> statistics(tensors.size());
    std::ranges::transform(tensors, totals, statistics.begin(), statisticsOf);
    return statistics;
}

Result<std::string> sha256Of(const Tensor& tensor, Task& task)
{
    Sha256 digest;
    for (ChunkReader chunks(tensor, 64 * KiB, task); !chunks.atEnd();)
        digest.add(CAIRN_TRY(chunks.next()).bytes);
    return digest.finishHex();
}

} // namespace

Result<Distribution> distributionOf(FileSystem& fs, const std::vector<std::pair<Checkpoint, std::string>>& tensors,
                                    const Calculator& calculator, Task& task)
{
    constexpr int bins = 48;
    Distribution result{HUGE_VAL, -HUGE_VAL};
    std::vector<Tensor> found;
    for (const auto& [checkpoint, name] : tensors) {
        const Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
        const auto tensor = std::ranges::find(contents.tensors, name, &Tensor::name);
        if (tensor == contents.tensors.end())
            return fail(ErrorKind::NotFound, checkpoint.path, "it has no tensor '{}'", name);
        const Statistics& statistics =
            result.statistics.emplace_back(CAIRN_TRY(measure({found.emplace_back(*tensor)}, calculator, task))[0]);
        result.low = std::min(result.low, statistics.min.value_or(HUGE_VAL));
        result.high = std::max(result.high, statistics.max.value_or(-HUGE_VAL));
    }
    if (const double margin = std::max(std::abs(result.low) / 2, 0.5); result.low == result.high) {
        result.low -= margin;
        result.high += margin;
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
        std::vector<double>& counts = result.counts.emplace_back();
        if (!result.statistics[i].min || !std::isfinite(result.high - result.low))
            continue;
        counts.resize(bins);
        const Tensor ordered = inStorageOrder(found[i]);
        for (ChunkReader chunks(ordered, calculator.chunkElements(), task); !chunks.atEnd();) {
            const auto part = CAIRN_TRY(calculator.histogram(CAIRN_TRY(chunks.next()), result.low, result.high, bins));
            std::ranges::transform(counts, part, counts.begin(), std::plus());
        }
    }
    return result;
}

Result<Inspection> inspectCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Calculator* calculator,
                                     bool sha256, Task& task)
{
    task.describe("Reading " + nameOf(checkpoint.path));
    Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
    if (contents.format.empty() && !contents.problems.empty())
        return Failure(contents.problems.front());

    Inspection inspection{checkpoint.path,   contents.format, std::move(contents.values), {},
                          contents.problems, contents.base};
    std::uint64_t bytes = 0;
    for (const Tensor& tensor : contents.tensors) {
        inspection.tensors.push_back({tensor.name, std::string(tensor.typeName()), tensor.shape, tensor.elements(),
                                      tensor.bytes(), tensor.role()});
        bytes += tensor.bytes();
    }
    task.begin(bytes * (int(calculator != nullptr) + int(sha256)));
    if (calculator) {
        const std::vector<Statistics> statistics = CAIRN_TRY(measure(contents.tensors, *calculator, task));
        for (std::size_t i = 0; i < statistics.size(); ++i)
            inspection.tensors[i].statistics = statistics[i];
    }
    for (const std::size_t i : sha256 ? readingOrder(contents.tensors) : std::vector<std::size_t>()) {
        if (contents.tensors[i].kind == TensorKind::Dense)
            inspection.tensors[i].sha256 = CAIRN_TRY(sha256Of(contents.tensors[i], task));
    }
    return inspection;
}

} // namespace cairn
