// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/models.h"

#include "base/text.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view top = ".";

bool isAverage(std::string_view name)
{
    return hasWord(name, {"ema", "swa", "shadow"});
}

/// A Lightning module keeps its average as a submodule, so there the first part of a key counts too.
std::string modelOf(const Tensor& tensor)
{
    const std::size_t key = tensor.name.rfind('/') + 1;
    const std::size_t dot = tensor.name.find('.', key);
    std::string container = key == 0 ? std::string(top) : tensor.name.substr(0, key - 1);
    if (dot != std::string::npos && !isAverage(container) && isAverage(tensor.name.substr(key, dot - key)))
        return tensor.name.substr(0, dot);
    return container;
}

bool isUsual(std::string_view name)
{
    const std::string last(name.substr(name.rfind('/') + 1));
    return isOneOf(
        hasCheckpointExtension(last) ? stemOf(last) : last,
        {"model", "state_dict", "model_state_dict", "model_state", "net", "module", "pytorch_model", "adapter_model"});
}

bool liesUnder(std::string_view name, std::string_view prefix)
{
    return name.size() > prefix.size() && name.starts_with(prefix)
           && (name[prefix.size()] == '/' || name[prefix.size()] == '.');
}

Result<std::string> resolve(const std::vector<std::string>& models, const ModelChoice& choice, const Path& checkpoint)
{
    std::vector<std::string> fitting = models;
    const auto narrow = [&](const auto& fits) {
        if (std::ranges::any_of(fitting, fits))
            std::erase_if(fitting, std::not_fn(fits));
    };
    std::erase_if(fitting, [&](const std::string& model) {
        return (choice.ema && !isAverage(model))
               || !(choice.name.empty() || model == choice.name || liesUnder(model, choice.name));
    });
    narrow([&](const std::string& model) { return model == choice.name; });
    if (choice.name.empty()) {
        narrow([&](const std::string& model) { return isAverage(model) == choice.ema; });
        narrow(isUsual);
    }
    if (fitting.size() == 1)
        return fitting[0];
    if (!choice.name.empty() && !choice.ema)
        return choice.name; // a submodule, or a tree of dicts
    const std::vector<std::string>& listed = fitting.empty() ? models : fitting;
    const std::string names =
        join({listed.begin(), listed.begin() + std::min<std::ptrdiff_t>(std::ssize(listed), 12)}, ", ");
    if (fitting.empty())
        return fail(ErrorKind::NotFound, checkpoint, "it has no EMA weights, only: {}", names);
    return fail(ErrorKind::Refused, checkpoint, "it holds several models, so choose one: {}", names);
}

} // namespace

std::vector<std::string> modelsIn(const Contents& contents)
{
    std::vector<std::string> models;
    std::set<std::string> seen;
    for (const Tensor& tensor : contents.tensors) {
        // What ZeRO leaves in each rank's files is a slice of every weight, laid end to end.
        if (roleOfTensor(tensor.name, tensor.shape.size()) != Role::Weights || tensor.elements() == 0
            || containsAny(tensor.name, {"zero_pp_rank", "fp32_flat_groups"}))
            continue;
        if (std::string model = modelOf(tensor); seen.insert(model).second)
            models.push_back(std::move(model));
    }
    return models;
}

Result<Model> chooseModel(const Contents& contents, const ModelChoice& choice, const Path& checkpoint)
{
    const std::vector<std::string> models = modelsIn(contents);
    if (models.empty())
        return fail(ErrorKind::Refused, checkpoint, "it has no weights outside its optimizer state");
    Model model{CAIRN_TRY(resolve(models, choice, checkpoint))};
    const bool isListed = std::ranges::count(models, model.name) > 0;
    std::set<std::string> keys;
    for (const Tensor& tensor : contents.tensors) {
        const bool isOwn = model.name == top ? !contains(tensor.name, "/") : liesUnder(tensor.name, model.name);
        const std::string_view own =
            std::string_view(tensor.name).substr(model.name == top || !isOwn ? 0 : model.name.size() + 1);
        if (!isOwn || (isListed && contains(own, "/")))
            continue;
        const std::string key =
            choice.stripsPrefixes ? withoutWrapperPrefixes(replaceAll(own, "/", ".")) : replaceAll(own, "/", ".");
        if (choice.stripsPrefixes && key == "n_averaged") // the wrapper's own
            continue;
        if (tensor.kind != TensorKind::Dense)
            return fail(ErrorKind::Refused, checkpoint, "tensor '{}' is {}", tensor.name,
                        tensor.kind == TensorKind::Encoded ? "sparse or quantized, and cannot be rewritten"
                                                           : "a placeholder with no data");
        if (!keys.insert(key).second)
            return fail(ErrorKind::Refused, checkpoint, "two of its tensors would both be named '{}'", key);
        model.tensors.emplace_back(key, &tensor);
    }
    if (model.tensors.empty())
        return fail(ErrorKind::NotFound, checkpoint, "it has no model '{}', only: {}", model.name,
                    join(models, ", ").substr(0, 300));
    return model;
}

std::string withoutWrapperPrefixes(std::string_view key)
{
    // A block can be compiled by itself, but a submodule may well be named `module`.
    std::string bare = replaceAll("." + std::string(key), "._orig_mod.", ".").substr(1);
    while (bare.starts_with("module."))
        bare.erase(0, std::string_view("module.").size());
    return bare;
}

} // namespace cairn
