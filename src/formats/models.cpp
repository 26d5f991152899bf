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

/// Where each layer is a container of its own, a model is all the weights, or all their averages.
std::string nestedModelOf(const Tensor& tensor)
{
    for (std::size_t end = tensor.name.find('/'); end != std::string::npos; end = tensor.name.find('/', end + 1)) {
        if (isAverage(tensor.name.substr(0, end)))
            return tensor.name.substr(0, end);
    }
    return std::string(top);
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

/// Some trainers drop the dots from the names of their average, and keep it for part of the model only. The model
/// that it shadows then gives the names, and all that is not averaged.
Result<Model> restoreNames(const Contents& contents, Model average, const ModelChoice& choice, const Path& checkpoint)
{
    std::map<std::string, const Tensor*> flattened;
    for (const auto& [key, tensor] : average.tensors) {
        if (parseInteger(key))
            return fail(ErrorKind::Refused, checkpoint,
                        "its EMA weights are a list with no names, which no model could load");
        if (!contains(key, ".") && !tensor->shape.empty())
            flattened.emplace(key, tensor);
    }
    const auto isFlattened = [](const auto& named) {
        return named.first != "weight" && named.first != "bias"
               && (named.first.ends_with("weight") || named.first.ends_with("bias"));
    };
    const auto isDotted = [](const auto& named) { return contains(named.first, "."); };
    if (std::ranges::any_of(average.tensors, isDotted) || std::ranges::none_of(flattened, isFlattened))
        return average;
    const std::vector<std::string> models = modelsIn(contents);
    const bool hasLiveModel = !std::ranges::all_of(models, isAverage);
    const auto live =
        hasLiveModel ? chooseModel(contents, {.stripsPrefixes = choice.stripsPrefixes}, checkpoint) : average;
    if (!live || live->name == average.name)
        return fail(ErrorKind::Refused, checkpoint,
                    "the dots were dropped from the names of its EMA weights, and no one model gives them back");
    Model named{average.name};
    std::map<const Tensor*, int> uses;
    for (const auto& [key, tensor] : live->tensors) {
        if (liesUnder(tensor->name, average.name))
            continue;
        auto shadow = flattened.find(replaceAll(key.substr(key.find('.') + 1), ".", ""));
        shadow = shadow == flattened.end() ? flattened.find(replaceAll(key, ".", "")) : shadow;
        const bool isShadowed = shadow != flattened.end() && shadow->second->shape == tensor->shape;
        named.tensors.emplace_back(key, isShadowed ? shadow->second : tensor);
        ++uses[named.tensors.back().second];
    }
    for (const auto& [key, tensor] : flattened) {
        if (uses[tensor] != 1)
            return fail(ErrorKind::Refused, checkpoint,
                        "the dots were dropped from the names of its EMA weights, and "
                        "'{}' fits {} of the model's own",
                        key, uses[tensor] == 0 ? "none" : "several");
    }
    return named;
}

} // namespace

std::vector<std::string> modelsIn(const Contents& contents)
{
    std::vector<std::string> models;
    std::set<std::string> seen;
    for (const Tensor& tensor : contents.tensors) {
        // What ZeRO leaves in each rank's files is a slice of every weight, laid end to end.
        if (tensor.role() != Role::Weights || tensor.elements() == 0
            || containsAny(tensor.name, {"zero_pp_rank", "fp32_flat_groups"}))
            continue;
        if (std::string model = contents.nestsItsLayers() ? nestedModelOf(tensor) : modelOf(tensor);
            seen.insert(model).second)
            models.push_back(std::move(model));
    }
    return models;
}

Result<Model> chooseModel(const Contents& contents, const ModelChoice& choice, const Path& checkpoint)
{
    const std::vector<std::string> models = modelsIn(contents);
    if (models.empty())
        return fail(ErrorKind::Refused, checkpoint, "it has no weights outside its optimizer state");
    Model model;
    model.name = CAIRN_TRY(resolve(models, choice, checkpoint));
    const bool isListed = std::ranges::count(models, model.name) > 0;
    std::set<std::string> keys;
    for (const Tensor& tensor : contents.tensors) {
        const bool isAtTop = contents.nestsItsLayers() ? tensor.role() == Role::Weights && !isAverage(tensor.name)
                                                       : !contains(tensor.name, "/");
        const bool isOwn = model.name == top ? isAtTop : liesUnder(tensor.name, model.name);
        const std::string_view own =
            std::string_view(tensor.name).substr(model.name == top || !isOwn ? 0 : model.name.size() + 1);
        const bool isPartOfAnother = isListed && contains(own, "/") && !contents.nestsItsLayers();
        const bool isOfOptimizer = isListed && tensor.role() == Role::Optimizer;
        if (!isOwn || isPartOfAnother || isOfOptimizer)
            continue;
        const std::string dotted = replaceAll(replaceAll(own, "/.ATTRIBUTES/VARIABLE_VALUE", ""), "/", ".");
        const std::string key = choice.stripsPrefixes ? withoutWrapperPrefixes(dotted) : dotted;
        if (choice.stripsPrefixes && key == "n_averaged") // the wrapper's own
            continue;
        if (tensor.kind != TensorKind::Dense)
            return fail(ErrorKind::Refused, checkpoint, "tensor '{}' is {}", tensor.name,
                        tensor.kind == TensorKind::Encoded ? "sparse, quantized or only a part, and cannot be rewritten"
                                                           : "a placeholder with no data");
        if (!keys.insert(key).second)
            return fail(ErrorKind::Refused, checkpoint, "two of its tensors would both be named '{}'", key);
        model.tensors.emplace_back(key, &tensor);
    }
    if (model.tensors.empty())
        return fail(ErrorKind::NotFound, checkpoint, "it has no model '{}', only: {}", model.name,
                    join(models, ", ").substr(0, 300));
    return isAverage(model.name) && !contents.nestsItsLayers()
               ? restoreNames(contents, std::move(model), choice, checkpoint)
               : model;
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
