// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/inspect.h"

#include "analysis/chunks.h"
#include "base/digest.h"
#include "base/text.h"
#include "catalog/storedfacts.h"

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

Result<> measure(const Tensor& tensor, TensorSummary& summary, const Calculator* calculator, bool sha256, Task& task)
{
    Moments total;
    Sha256 digest;
    for (const Tensor& part : denseParts(tensor)) {
        const Tensor ordered = sha256 ? part : inStorageOrder(part);
        for (ChunkReader chunks(ordered, calculator ? calculator->chunkElements() : 64 * KiB, task); !chunks.atEnd();) {
            const Chunk chunk = CAIRN_TRY(chunks.next());
            if (sha256)
                digest.add(chunk.bytes);
            if (calculator)
                accumulate(total, CAIRN_TRY(calculator->moments(chunk)));
        }
    }
    const bool dense = tensor.kind == TensorKind::Dense;
    if (sha256 && dense)
        summary.sha256 = digest.finishHex();
    if (calculator)
        summary.statistics = {total.nonFinite.nan, total.nonFinite.inf};
    if (total.count > 0 && dense && !isComplex(tensor.dtype))
        summary.statistics = {
            total.nonFinite.nan,          total.nonFinite.inf, total.min, total.max, total.sum / double(total.count),
            std::sqrt(total.sumOfSquares)};
    return {};
}

} // namespace

Composition compositionOf(const Inspection& inspection, std::uint64_t fileBytes)
{
    Composition parts;
    for (const TensorSummary& tensor : inspection.tensors) {
        if (tensor.role == Role::Optimizer)
            parts.optimizer += tensor.bytes;
        else if (tensor.role == Role::Weights)
            (hasWord(tensor.name, {"ema", "swa", "shadow", "averaged"}) ? parts.average : parts.weights) +=
                tensor.bytes;
    }
    parts.other = fileBytes - std::min(fileBytes, parts.weights + parts.optimizer + parts.average);
    return parts;
}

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
        TensorSummary summary;
        CAIRN_TRY(measure(found.emplace_back(*tensor), summary, &calculator, false, task));
        const Statistics& statistics = result.statistics.emplace_back(summary.statistics.value_or(Statistics()));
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
                                      tensor.bytes(), roleOfTensor(tensor.name, tensor.shape.size())});
        bytes += tensor.bytes();
    }
    if (calculator || sha256) {
        task.begin(bytes);
        for (const std::size_t i : readingOrder(contents.tensors))
            CAIRN_TRY(measure(contents.tensors[i], inspection.tensors[i], calculator, sha256, task));
    }
    return inspection;
}

} // namespace cairn
