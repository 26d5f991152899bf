// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/comparison.h"

#include "api/values/dtype.h"
#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace cairn {
namespace {

/// "model_state_dict/" or "model.safetensors/", if every weight begins with it.
std::size_t sharedContainer(const std::vector<const TensorDifference*>& weights)
{
    std::string_view shared = weights.empty() ? "" : std::string_view(weights[0]->name);
    shared = shared.substr(0, shared.rfind('/') + 1);
    return std::ranges::all_of(weights, [&](const TensorDifference* t) { return t->name.starts_with(shared); })
               ? shared.size()
               : 0;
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

std::vector<LayerChange> changeByLayer(const Comparison& comparison)
{
    std::vector<const TensorDifference*> weights;
    for (const TensorDifference& tensor : comparison.tensors) {
        if (tensor.role == Role::Weights && tensor.distance
            && isFloating(dtypeNamed(tensor.dtypeA).value_or(DType::Bool)))
            weights.push_back(&tensor);
    }
    const std::size_t start = sharedContainer(weights);
    std::vector<LayerChange> layers;
    std::vector<double> norms;
    std::map<std::string_view, std::size_t> places;
    for (const TensorDifference* tensor : weights) {
        std::string_view name = std::string_view(tensor->name).substr(start);
        name = name.substr(0, name.find_last_of("./"));
        const auto [place, isNew] = places.try_emplace(name, layers.size());
        if (isNew) {
            layers.push_back({std::string(name)});
            norms.push_back(0);
        }
        layers[place->second].relativeL2 = std::hypot(layers[place->second].relativeL2, tensor->distance->l2);
        norms[place->second] = std::hypot(norms[place->second], tensor->distance->normA);
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        // A layer that starts at zero, as an adapter does, has changed wholly and not infinitely.
        double& change = layers[i].relativeL2;
        if (!std::isfinite(norms[i]))
            change = NAN;
        else if (change != 0)
            change /= norms[i] == 0 ? change : norms[i];
    }
    return layers;
}

} // namespace cairn
