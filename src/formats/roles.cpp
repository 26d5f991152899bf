// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/roles.h"

#include "base/text.h"
#include "codec/wrapper.h"

#include <algorithm>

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

} // namespace

std::string extensionOf(std::string_view fileName)
{
    const std::string name = lowered(withoutWrapperSuffix(fileName));
    for (const std::string_view twofold : {".pth.tar", ".pt.tar", ".ckpt.tar", ".weights.h5"}) {
        if (name.ends_with(twofold))
            return std::string(twofold.substr(1));
    }
    const std::size_t dot = name.rfind('.');
    if (dot == std::string::npos || dot == 0)
        return {};
    const std::string last = name.substr(dot + 1);
    const bool plausible = !last.empty() && isLetter(last[0])
                           && std::ranges::all_of(last, [](char c) { return isLetter(c) || isDigit(c); });
    return plausible ? last : std::string();
}

std::string_view stemOf(std::string_view fileName)
{
    const std::size_t length = extensionOf(fileName).size();
    const std::string_view name = withoutWrapperSuffix(fileName);
    return name.substr(0, name.size() - (length > 0 ? length + 1 : 0));
}

bool hasCheckpointExtension(std::string_view fileName)
{
    return isOneOf(extensionOf(fileName),
                   {"pt",     "pth",  "pth.tar", "pt.tar",  "ckpt",       "ckpt.tar", "bin",        "safetensors",
                    "torch",  "th",   "pyt",     "chkpt",   "checkpoint", "model",    "weights",    "pkl",
                    "pickle", "npy",  "npz",     "gguf",    "distcp",     "h5",       "weights.h5", "hdf5",
                    "keras",  "onnx", "params",  "msgpack", "pdparams"});
}

bool isTemporaryName(std::string_view fileName)
{
    return isOneOf(extensionOf(fileName), {"tmp", "temp", "part", "partial", "incomplete"});
}

std::string_view nameOf(Role role)
{
    switch (role) {
    case Role::Weights:
        return "weights";
    case Role::Optimizer:
        return "optimizer";
    case Role::Other:
        break;
    }
    return "other";
}

Role roleOfFile(std::string_view fileName)
{
    if (namesOptimizer(stemOf(fileName)) && !hasWord(fileName, {"model"}))
        return Role::Optimizer;
    return namesBookkeeping(fileName) || stemOf(fileName) == "tokenizer" ? Role::Other : Role::Weights;
}

Role roleOfTensor(std::string_view name, std::size_t rank)
{
    const std::vector<std::string_view> parts = split(name, '/');
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
        const bool perParameterState = parts[i] == "state" && i + 2 < parts.size() && parseInteger(parts[i + 1]);
        if (perParameterState || namesOptimizer(parts[i]))
            return Role::Optimizer;
        if (namesBookkeeping(parts[i]))
            return Role::Other;
    }
    // A dotted name is a module's own; a lone scalar beside the model is a counter or a score.
    const std::string_view leaf = parts.back();
    if (contains(leaf, "."))
        return Role::Weights;
    const bool scalarBesideModel = rank == 0 && parts.size() == 1 && !leaf.empty();
    return scalarBesideModel || namesBookkeeping(leaf) || hasWord(leaf, {"best", "loss"}) ? Role::Other : Role::Weights;
}

} // namespace cairn
