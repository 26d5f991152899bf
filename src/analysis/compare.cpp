// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/compare.h"

#include "analysis/crosspairing.h"
#include "analysis/pairing.h"
#include "analysis/pipeline.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

Result<Contents> openWhole(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
    for (const Error& problem : contents.problems) {
        if (problem.kind == ErrorKind::Refused) // comparing is how a doubt about its base gets settled
            continue;
        if (problem.kind != ErrorKind::Unsupported || roleOfFile(nameOf(problem.path)) == Role::Weights
            || !checkpoint.isFolder)
            return Failure(problem);
    }
    return contents;
}

std::vector<std::string> namesOf(const std::vector<Tensor>& tensors)
{
    std::vector<std::string> names(tensors.size());
    std::ranges::transform(tensors, names.begin(), &Tensor::name);
    return names;
}

void accumulate(Difference& total, const Difference& part)
{
    total.equal = total.equal && part.equal;
    total.maxAbs = std::isnan(part.maxAbs) ? part.maxAbs : std::max(total.maxAbs, part.maxAbs);
    total.squaredDistance += part.squaredDistance;
    total.squaredNormA += part.squaredNormA;
    total.squaredNormB += part.squaredNormB;
    total.dot += part.dot;
}

Distance distanceOf(const Difference& total)
{
    if (total.equal)
        return {.normA = std::sqrt(total.squaredNormA)};
    const double l2 = std::sqrt(total.squaredDistance);
    const double norms = std::sqrt(total.squaredNormA) * std::sqrt(total.squaredNormB);
    return {total.maxAbs, l2, total.squaredNormA == 0 ? HUGE_VAL : l2 / std::sqrt(total.squaredNormA),
            norms == 0 ? 0 : std::clamp(total.dot / norms, -1.0, 1.0), std::sqrt(total.squaredNormA)};
}

/// Whether their elements can be set side by side, part by part.
bool areComparable(const Tensor& a, const Tensor& b)
{
    return a.shape == b.shape && a.kind == b.kind
           && (a.kind == TensorKind::Dense
               || (a.typeName() == b.typeName() && a.encoding == b.encoding
                   && std::ranges::equal(denseParts(a), denseParts(b), {}, &Tensor::shape, &Tensor::shape)));
}

struct Match {
    const Tensor& a;
    const Tensor& b;
    TensorDifference& result;
    Difference total;
};

Result<> measure(std::vector<Match>& matches, const Calculator& calculator, Task& task)
{
    std::vector<Operands> operands;
    std::vector<Match*> owners;
    for (Match& match : matches) {
        for (std::size_t part = 0; part < denseParts(match.a).size(); ++part) {
            operands.push_back({&denseParts(match.a)[part], &denseParts(match.b)[part]});
            owners.push_back(&match);
        }
    }
    CAIRN_TRY(forEachChunk<Difference>(
        operands, calculator, task,
        [&](const ChunkPair& chunks) { return calculator.difference(chunks[0], chunks[1]); },
        [&](std::size_t index, const Result<Difference>& part) -> Result<> {
            accumulate(owners[index]->total, CAIRN_TRY(part));
            return {};
        }));
    for (const Match& match : matches) {
        match.result.equal = match.total.equal;
        if (match.a.kind == TensorKind::Dense)
            match.result.distance = distanceOf(match.total);
        else if (match.total.equal)
            match.result.distance.emplace();
    }
    return {};
}

bool isSame(const Scalar& a, const Scalar& b)
{
    const auto* x = std::get_if<double>(&a);
    const auto* y = std::get_if<double>(&b);
    return a == b || (x && y && std::isnan(*x) && std::isnan(*y));
}

void compareValues(const Contents& a, const Contents& b, Comparison& comparison)
{
    std::map<std::string_view, const Scalar*> inB;
    for (const StoredValue& stored : b.values)
        inB[stored.name] = &stored.value;
    std::vector<ValueDifference>& differences = comparison.values;
    for (const StoredValue& stored : a.values) {
        const auto other = inB.extract(stored.name);
        if (!other || !isSame(stored.value, *other.mapped()))
            differences.push_back({stored.name, stored.value, other ? std::optional(*other.mapped()) : std::nullopt});
        else
            comparison.sameValues.push_back(stored);
    }
    for (const auto& [name, value] : inB)
        differences.push_back({std::string(name), std::nullopt, *value});
}

std::vector<std::string> unpaired(const std::vector<Tensor>& tensors, const std::vector<bool>& paired)
{
    std::vector<std::string> names;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (!paired[i])
            names.push_back(tensors[i].name);
    }
    return names;
}

} // namespace

Result<Comparison> compareCheckpoints(FileSystem& fs, const Checkpoint& a, const Checkpoint& b,
                                      const Calculator& calculator, Task& task, Coverage coverage)
{
    task.describe(fmt::format("Comparing {} with {}", nameOf(a.path), nameOf(b.path)));
    Contents left = CAIRN_TRY(openWhole(fs, a, task));
    Contents right = CAIRN_TRY(openWhole(fs, b, task));
    for (Contents* side : {&left, &right}) {
        std::erase_if(side->tensors,
                      [&](const Tensor& t) { return coverage == Coverage::Weights && t.role() != Role::Weights; });
    }
    const bool areNamedAlike = left.framework == right.framework && !left.nestsItsLayers();
    const Pairing pairing = areNamedAlike ? pairTensors(namesOf(left.tensors), namesOf(right.tensors))
                                          : CAIRN_TRY(pairAcrossFrameworks(left, right, task));

    Comparison comparison{a.path, b.path, calculator.device(), false, pairing.mapping};
    std::vector<bool> pairedA(left.tensors.size());
    std::vector<bool> pairedB(right.tensors.size());
    std::vector<std::size_t> pairOfA(left.tensors.size());
    std::uint64_t bytes = 0;
    for (const auto& [i, j] : pairing.pairs) {
        const Tensor& x = left.tensors[i];
        const Tensor& y = right.tensors[j];
        pairedA[i] = true;
        pairedB[j] = true;
        pairOfA[i] = comparison.tensors.size();
        bytes += x.bytes() + y.bytes();
        comparison.tensors.push_back(
            {x.name, y.name, x.role(), std::string(x.typeName()), std::string(y.typeName()), x.shape, y.shape});
    }
    task.begin(bytes);
    std::vector<Match> matches;
    for (const std::size_t i : readingOrder(left.tensors)) {
        if (const Tensor* other = pairedA[i] ? &right.tensors[pairing.pairs[pairOfA[i]].second] : nullptr;
            other && areComparable(left.tensors[i], *other))
            matches.push_back({left.tensors[i], *other, comparison.tensors[pairOfA[i]]});
    }
    CAIRN_TRY(measure(matches, calculator, task));
    comparison.device = calculator.device();
    comparison.onlyInA = unpaired(left.tensors, pairedA);
    comparison.onlyInB = unpaired(right.tensors, pairedB);
    compareValues(left, right, comparison);
    comparison.identical = comparison.onlyInA.empty() && comparison.onlyInB.empty()
                           && std::ranges::all_of(comparison.tensors, &TensorDifference::equal);
    return comparison;
}

} // namespace cairn
