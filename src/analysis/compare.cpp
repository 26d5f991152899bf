// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/compare.h"

#include "analysis/chunks.h"
#include "analysis/pairing.h"
#include "base/text.h"
#include "catalog/storedfacts.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

Result<Contents> openWhole(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    Contents contents = CAIRN_TRY(openCheckpoint(fs, checkpoint, task));
    for (const Error& problem : contents.problems) {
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

Result<Difference> differenceOf(const Tensor& a, const Tensor& b, const Calculator& calculator, Task& task)
{
    // Tensors with the same strides can both be read in the order of storage.
    const bool alike = a.pieces.size() == 1 && b.pieces.size() == 1 && a.pieces[0].strides == b.pieces[0].strides;
    const Tensor first = alike ? inStorageOrder(a) : a;
    const Tensor second = alike ? inStorageOrder(b) : b;
    ChunkReader left(first, calculator.chunkElements(), task);
    ChunkReader right(second, calculator.chunkElements(), task);
    Difference total;
    while (!left.atEnd()) {
        const Chunk x = CAIRN_TRY(left.next());
        const Difference part = CAIRN_TRY(calculator.difference(x, CAIRN_TRY(right.next())));
        total.equal = total.equal && part.equal;
        total.maxAbs = std::isnan(part.maxAbs) ? part.maxAbs : std::max(total.maxAbs, part.maxAbs);
        total.squaredDistance += part.squaredDistance;
        total.squaredNormA += part.squaredNormA;
        total.squaredNormB += part.squaredNormB;
        total.dot += part.dot;
    }
    return total;
}

Distance distanceOf(const Difference& total)
{
    if (total.equal)
        return {.normA = std::sqrt(total.squaredNormA)};
    const double l2 = std::sqrt(total.squaredDistance);
    const double norms = std::sqrt(total.squaredNormA) * std::sqrt(total.squaredNormB);
    return {total.maxAbs, l2, total.squaredNormA == 0 ? HUGE_VAL : l2 / std::sqrt(total.squaredNormA),
            norms == 0 ? 0 : total.dot / norms, std::sqrt(total.squaredNormA)};
}

Result<> measure(const Tensor& a, const Tensor& b, TensorDifference& result, const Calculator& calculator, Task& task)
{
    if (a.shape != b.shape || a.kind != b.kind)
        return {};
    if (a.kind == TensorKind::Dense) {
        const Difference total = CAIRN_TRY(differenceOf(a, b, calculator, task));
        result.equal = total.equal;
        result.distance = distanceOf(total);
        return {};
    }
    const auto partsA = denseParts(a);
    const auto partsB = denseParts(b);
    result.equal = a.typeName() == b.typeName() && a.encoding == b.encoding && partsA.size() == partsB.size();
    for (std::size_t i = 0; result.equal && i < partsA.size(); ++i)
        result.equal =
            partsA[i].shape == partsB[i].shape && CAIRN_TRY(differenceOf(partsA[i], partsB[i], calculator, task)).equal;
    if (result.equal)
        result.distance.emplace();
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

std::string describeChange(const TensorDifference& tensor)
{
    std::vector<std::string> changes;
    if (tensor.shapeA != tensor.shapeB)
        changes.push_back(formatShape(tensor.shapeA) + " to " + formatShape(tensor.shapeB));
    if (tensor.dtypeA != tensor.dtypeB)
        changes.push_back(tensor.dtypeA + " to " + tensor.dtypeB);
    return join(changes, ", ");
}

std::string summarize(const Comparison& comparison)
{
    const std::string all = countOf(comparison.tensors.size(), "tensor");
    if (comparison.identical)
        return fmt::format("Identical in all {}.", all);
    const auto differing = std::ranges::count(comparison.tensors, false, &TensorDifference::equal);
    std::string text = fmt::format("{} of {} {}", formatCount(differing), all, differing == 1 ? "differs" : "differ");
    if (!comparison.onlyInA.empty())
        text += fmt::format("; {} only in A", formatCount(comparison.onlyInA.size()));
    if (!comparison.onlyInB.empty())
        text += fmt::format("; {} only in B", formatCount(comparison.onlyInB.size()));
    return text + ".";
}

Result<Comparison> compareCheckpoints(FileSystem& fs, const Checkpoint& a, const Checkpoint& b,
                                      const Calculator& calculator, Task& task, Scope scope)
{
    task.describe(fmt::format("Comparing {} with {}", nameOf(a.path), nameOf(b.path)));
    Contents left = CAIRN_TRY(openWhole(fs, a, task));
    Contents right = CAIRN_TRY(openWhole(fs, b, task));
    for (Contents* side : {&left, &right}) {
        std::erase_if(side->tensors, [&](const Tensor& t) {
            return scope == Scope::Weights && roleOfTensor(t.name, t.shape.size()) != Role::Weights;
        });
    }
    const Pairing pairing = pairTensors(namesOf(left.tensors), namesOf(right.tensors));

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
        comparison.tensors.push_back({x.name, y.name, roleOfTensor(x.name, x.shape.size()), std::string(x.typeName()),
                                      std::string(y.typeName()), x.shape, y.shape});
    }
    task.begin(bytes);
    for (const std::size_t i : readingOrder(left.tensors)) {
        if (pairedA[i])
            CAIRN_TRY(measure(left.tensors[i], right.tensors[pairing.pairs[pairOfA[i]].second],
                              comparison.tensors[pairOfA[i]], calculator, task));
    }
    comparison.onlyInA = unpaired(left.tensors, pairedA);
    comparison.onlyInB = unpaired(right.tensors, pairedB);
    compareValues(left, right, comparison);
    comparison.identical = comparison.onlyInA.empty() && comparison.onlyInB.empty()
                           && std::ranges::all_of(comparison.tensors, &TensorDifference::equal);
    return comparison;
}

} // namespace cairn
