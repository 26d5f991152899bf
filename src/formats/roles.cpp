// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/roles.h"

#include "base/text.h"
#include "codec/wrapper.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

bool namesOptimizer(std::string_view part)
{
    return hasWord(part, {"opt", "optim", "optims", "optimizer", "optimizers", "optimiser", "adam"});
}

bool namesBookkeeping(std::string_view part)
{
    return hasWord(part, {"scheduler", "schedulers", "sched", "rng", "random", "scaler", "callbacks", "loops", "args",
                          "hparams", "hyper", "sampler", "dataloader", "history", "metrics", "losses", "stats"});
}

Role roleByWords(std::string_view fileName)
{
    const std::string stem = lowered(stemOf(fileName));
    if (containsAny(stem, {"replay_buffer", "vecnormalize"}))
        return Role::Other;
    if (hasWord(stem, {"model", "weights"})) // Megatron's `model_optim_rng.pt` holds all three
        return Role::Weights;
    // OPT is also a family of models, so "opt" counts only where no size follows it.
    if (namesOptimizer(stem) && !hasWord(stem, {"adam"})
        && (hasWord(stem, {"optim", "optimizer"}) || !containsAny(stem, {"opt-1", "opt-2", "opt-3", "opt-6"})))
        return Role::Optimizer;
    // A name such as `resnet_random_crop_epoch3` describes an experiment, so only its first word can say otherwise.
    const std::vector<std::string> words = wordsOf(stem);
    const bool isOther =
        (!words.empty() && (namesBookkeeping(words[0]) || words[0] == "tokenizer") && !hasWord(stem, {"epoch", "step"}))
        || hasWord(stem, {"scheduler", "rng", "scaler", "args"});
    return isOther ? Role::Other : Role::Weights;
}

} // namespace

bool isCompressedPart(std::string_view fileName)
{
    return hasPackSuffix(fileName)
           || (hasWrapperSuffix(fileName)
               && (hasCheckpointExtension(fileName) || isOneOf(extensionOf(fileName), {"", "data"})));
}

bool isTemporaryName(std::string_view fileName)
{
    return isOneOf(extensionOf(fileName), {"tmp", "temp", "part", "partial", "incomplete"});
}

bool isWithinTemporary(std::string_view path)
{
    return std::ranges::any_of(split(path, '/'), isTemporaryName);
}

Role roleOfFile(std::string_view fileName)
{
    // The saves of a scan repeat a few names many thousand times.
    thread_local std::array<std::pair<std::string, Role>, 64> recent;
    auto& [name, role] = recent[std::hash<std::string_view>()(fileName) % recent.size()];
    if (name != fileName) {
        name = fileName;
        role = roleByWords(fileName);
    }
    return role;
}

bool isOptimizerKey(std::string_view key)
{
    if (!containsAny(key, {"opt", "exp_avg", "momentum_buffer"}))
        return false;
    const std::string dotted = replaceAll(key, "/", ".");
    const std::vector<std::string_view> parts = split(dotted, '.');
    // A network may have a part that is called `optimizer`, with weights of its own.
    const bool endsAsParameter = isOneOf(parts.back(), {"weight", "bias", "running_mean", "running_var"});
    for (std::size_t i = 0; i < parts.size() && parts.size() > 1; ++i) {
        if (isOneOf(parts[i], {"exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "opt_state",
                               "optimizer_state", "optimizer_states", "optimizer_state_dict"}))
            return true;
        const bool isOptimizer =
            i + 1 < parts.size() && isOneOf(parts[i], {"optimizer", "optimizers", "optimiser", "optim"});
        if (isOptimizer
            && (isOneOf(parts[i + 1], {"state", "distributed", "param_groups"}) || (i == 0 && !endsAsParameter)))
            return true;
    }
    return false;
}

std::string_view optimizerFolderOf(std::string_view file, std::string_view checkpoint)
{
    if (!file.starts_with(checkpoint) || !file.substr(checkpoint.size()).starts_with("/opt"))
        return {};
    const std::string_view within = file.substr(checkpoint.size() + 1);
    const std::string_view folder = within.substr(0, within.find('/'));
    const std::string_view bare = folder.substr(0, folder.find_last_not_of("_-0123456789") + 1);
    const bool isOptimizer =
        isOneOf(bare, {"optimizer", "optimizers", "optimiser", "optim", "opt_state", "optimizer_state"});
    return folder != within && isOptimizer ? folder : std::string_view();
}

Role roleOfTensor(std::string_view name, std::size_t rank)
{
    constexpr std::string_view variableSuffix = "/.ATTRIBUTES/VARIABLE_VALUE"; // TensorFlow's
    name.remove_suffix(name.ends_with(variableSuffix) ? variableSuffix.size() : 0);
    if (contains(name, "fp32_flat_groups")) // under ZeRO-3, the only copy of the weights
        return Role::Weights;
    const std::vector<std::string_view> parts = split(name, '/');
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
        const bool perParameterState = parts[i] == "state" && i + 2 < parts.size() && parseInteger(parts[i + 1]);
        const bool isOptimizer =
            hasCheckpointExtension(parts[i]) ? roleOfFile(parts[i]) == Role::Optimizer : namesOptimizer(parts[i]);
        if (perParameterState || isOptimizer)
            return Role::Optimizer;
        const bool isOther =
            hasCheckpointExtension(parts[i]) ? roleOfFile(parts[i]) == Role::Other : namesBookkeeping(parts[i]);
        if (isOther && parts[i] != "batch_stats") // Flax's running means
            return Role::Other;
    }
    // A dotted name is a module's own; a lone scalar beside the model is a counter or a score.
    const std::string_view leaf = parts.back();
    if (parts.size() == 1 && isOneOf(extensionOf(leaf), {"pt", "pth", "bin", "npy"})
        && roleOfFile(leaf) != Role::Weights) // a file that is one bare tensor
        return roleOfFile(leaf);
    if (contains(leaf, "."))
        return isOptimizerKey(leaf) ? Role::Optimizer : Role::Weights;
    // The slots of TensorFlow 1.
    if (isOneOf(leaf, {"Adam", "Adam_1", "Momentum", "RMSProp", "RMSProp_1", "Adagrad", "adam_m", "adam_v",
                       "beta1_power", "beta2_power"}))
        return Role::Optimizer;
    if (isOneOf(leaf, {"save_counter", "global_step"}))
        return Role::Other;
    const bool scalarBesideModel = rank == 0 && parts.size() == 1 && !leaf.empty();
    return scalarBesideModel || namesBookkeeping(leaf) || hasWord(leaf, {"best", "loss"}) ? Role::Other : Role::Weights;
}

} // namespace cairn
