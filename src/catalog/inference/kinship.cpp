// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/kinship.h"

#include "catalog/contents/storedfacts.h"
#include "formats/roles.h"
#include "formats/tensorreader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

/// The first values of some tensors, by the place of each among the weights.
using Sketch = std::map<std::size_t, std::vector<double>>;

Result<Sketch> sketchOf(FileSystem& fs, const Checkpoint& save, const Task& task)
{
    constexpr std::size_t mostTensors = 32;
    constexpr std::uint64_t fewestValues = 32;
    constexpr std::uint64_t mostValues = 1024;
    const Contents contents = CAIRN_TRY(openCheckpoint(fs, save, task));
    std::vector<const Tensor*> weights;
    for (const Tensor& tensor : contents.tensors) {
        const bool isWeights = tensor.role() == Role::Weights;
        if (isWeights && tensor.kind == TensorKind::Dense && isFloating(tensor.dtype)
            && tensor.elements() >= fewestValues)
            weights.push_back(&tensor);
    }
    // Scales and biases begin alike in any two models.
    const auto isVector = [](const Tensor* tensor) { return tensor->shape.size() < 2; };
    if (!std::ranges::all_of(weights, isVector))
        std::erase_if(weights, isVector);
    Sketch sketch;
    for (std::size_t i = 0; i < weights.size(); i += weights.size() / mostTensors + 1) {
        const Tensor& tensor = *weights[i];
        const std::size_t size = sizeOf(tensor.dtype);
        std::string bytes(std::min<std::uint64_t>(tensor.elements(), mostValues) * size, '\0');
        if (!TensorReader(tensor, task, bytes.size()).read(bytes))
            continue;
        for (std::size_t at = 0; at < bytes.size(); at += size)
            sketch[i].push_back(elementValue(tensor.dtype, bytes.data() + at));
    }
    CAIRN_TRY(task.check());
    return sketch;
}

struct Likeness {
    double correlation = 0;
    double distance = 0; ///< in units of the spread of the values
};

std::optional<Likeness> likenessOf(const std::vector<double>& one, const std::vector<double>& other)
{
    if (one.size() != other.size() || one == other) // frozen layers say nothing
        return std::nullopt;
    const auto count = double(one.size());
    const double mean = std::reduce(one.begin(), one.end()) / count;
    const double otherMean = std::reduce(other.begin(), other.end()) / count;
    double spread = 0;
    double otherSpread = 0;
    double together = 0;
    double apart = 0;
    for (std::size_t i = 0; i < one.size(); ++i) {
        spread += (one[i] - mean) * (one[i] - mean);
        otherSpread += (other[i] - otherMean) * (other[i] - otherMean);
        together += (one[i] - mean) * (other[i] - otherMean);
        apart += (one[i] - other[i]) * (one[i] - other[i]);
    }
    const double scale = std::sqrt(spread * otherSpread);
    if (!std::isnormal(scale) || !std::isfinite(apart))
        return std::nullopt;
    return Likeness{together / scale, std::sqrt(apart / scale)};
}

std::optional<Likeness> likenessOf(const Sketch& one, const Sketch& other)
{
    Likeness sum;
    double count = 0;
    for (const auto& [place, values] : one) {
        const auto counterpart = other.find(place);
        if (const auto likeness = counterpart == other.end() ? std::nullopt : likenessOf(values, counterpart->second)) {
            sum.correlation += likeness->correlation;
            sum.distance += likeness->distance;
            ++count;
        }
    }
    return count == 0 ? std::nullopt : std::optional(Likeness{sum.correlation / count, sum.distance / count});
}

} // namespace

Result<Kinship> kinshipOf(FileSystem& fs, const std::vector<const Checkpoint*>& saves, const Task& task)
{
    constexpr double unrelatedBelow = 0.3;
    constexpr double leastGrowth = 1.15; // two steps of a random walk give 1.41, and a spread gives 1
    if (saves.size() < 2)
        return Kinship::Unknown;
    const std::size_t last = saves.size() - 1;
    std::map<std::size_t, Sketch> sketches;
    for (const std::size_t i : {std::size_t(0), std::size_t(1), last - 1, last}) {
        if (!sketches.contains(i))
            sketches[i] = CAIRN_TRY(sketchOf(fs, *saves[i], task));
    }
    const auto early = likenessOf(sketches[0], sketches[1]);
    const auto late = likenessOf(sketches[last - 1], sketches[last]);
    const auto whole = likenessOf(sketches[0], sketches[last]);
    if (!early && !late)
        return Kinship::Unknown;
    // Training may soon leave its initialisation far behind, so one related pair is enough.
    if (std::max(early.value_or(Likeness()).correlation, late.value_or(Likeness()).correlation) < unrelatedBelow)
        return Kinship::Unrelated;
    if (saves.size() == 2 || !early || !late || !whole)
        return Kinship::Unknown;
    return whole->distance >= leastGrowth * std::min(early->distance, late->distance) ? Kinship::Drifting
                                                                                      : Kinship::Spread;
}

} // namespace cairn
