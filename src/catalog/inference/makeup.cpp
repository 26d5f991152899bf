// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/makeup.h"

#include "base/digest.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

bool isWeights(const Tensor& tensor)
{
    return tensor.role() == Role::Weights;
}

bool isNamedAsParameter(const Tensor& tensor)
{
    const std::string_view name = tensor.name;
    const std::string_view leaf = name.substr(name.find_last_of("./") + 1);
    const std::string_view owner = name.substr(0, name.size() - leaf.size());
    const bool hasParameterWord = containsAny(lowered(leaf), {"weight", "bias", "kernel", "param", "lora"})
                                  || hasWord(leaf, {"w", "b", "gamma", "beta"});
    const bool liesInModel = hasWord(owner, {"model", "module", "net", "network", "params", "param", "weights", "ema",
                                             "dict", "policy", "actor", "generator", "adapter", "lora"});
    const bool holdsResults = hasWord(name, {"attention", "attn", "sample", "class"}) && leaf.ends_with("weights");
    return (hasParameterWord && !holdsResults) || liesInModel;
}

} // namespace

Makeup makeupOf(const Contents& contents)
{
    const auto isParameter = [](const Tensor& tensor) {
        return tensor.name.ends_with(".weight") ? tensor.role() != Role::Optimizer
                                                : isWeights(tensor) && isNamedAsParameter(tensor);
    };
    const bool hasOthers = std::ranges::any_of(contents.tensors, isWeights);
    if (std::ranges::any_of(contents.tensors, isParameter) || (contents.isModel && hasOthers))
        return Makeup::Model;
    if (holdsOptimizerState(contents))
        return hasOthers ? Makeup::Model : Makeup::Optimizer;
    if (!contents.problems.empty())
        return Makeup::Unknown;
    return hasOthers ? Makeup::Data : Makeup::Values;
}

Makeup makeupOf(FolderTree& tree, const TreeEntry& file)
{
    const std::string& path = file.path.native();
    const bool isLongStream = hasWrapperSuffix(path) && !hasPackSuffix(path) && file.info.size > 16 * MiB;
    if (isLongStream || file.info.size == 0)
        return Makeup::Unknown;
    const auto [known, isNew] = tree.makeups.try_emplace(path, Makeup::Unknown);
    if (isNew) {
        if (const auto contents = openFile(tree.fs(), file.path, {}))
            known->second = makeupOf(*contents);
    }
    return known->second;
}

std::string shapesOf(const Contents& contents)
{
    FastDigest digest;
    bool hasAny = false;
    for (const Tensor& tensor : contents.tensors) {
        if (!isWeights(tensor))
            continue;
        hasAny = true;
        digest.add(tensor.name.substr(tensor.name.rfind('/') + 1));
        for (const auto extent : tensor.shape)
            digest.add(std::to_string(extent) + ',');
    }
    return hasAny ? digest.hex() : std::string();
}

} // namespace cairn
