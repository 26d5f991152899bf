// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/filenames.h"

#include "base/suffixes.h"
#include "base/text.h"

namespace cairn {
namespace {

/// In any case of letters.
std::string_view extensionIn(std::string_view fileName)
{
    const std::string_view name = withoutWrapperSuffix(fileName);
    const std::size_t dot = name.rfind('.');
    if (dot == std::string::npos || dot == 0)
        return {};
    if (const std::size_t earlier = name.rfind('.', dot - 1); earlier != std::string::npos) {
        for (const std::string_view twofold : {"pth.tar", "pt.tar", "ckpt.tar", "weights.h5", "weights.json"}) {
            if (equalsLowered(name.substr(earlier + 1), twofold))
                return twofold;
        }
    }
    const std::string_view last = name.substr(dot + 1);
    const bool plausible = !last.empty() && isLetter(last[0])
                           && std::ranges::all_of(last, [](char c) { return isLetter(c) || isDigit(c); });
    return plausible ? last : std::string_view();
}

} // namespace

std::string extensionOf(std::string_view fileName)
{
    return lowered(extensionIn(fileName));
}

std::string_view stemOf(std::string_view fileName)
{
    const std::size_t length = extensionIn(fileName).size();
    const std::string_view name = withoutWrapperSuffix(fileName);
    return name.substr(0, name.size() - (length > 0 ? length + 1 : 0));
}

bool hasCheckpointExtension(std::string_view fileName)
{
    return isOneOf(extensionOf(fileName),
                   {"pt",     "pth",  "pth.tar", "pt.tar",  "ckpt",       "ckpt.tar", "bin",         "safetensors",
                    "torch",  "th",   "pyt",     "chkpt",   "checkpoint", "model",    "weights",     "pkl",
                    "pickle", "npy",  "npz",     "gguf",    "distcp",     "h5",       "weights.h5",  "hdf5",
                    "keras",  "onnx", "params",  "msgpack", "pdparams",   "pt2",      "weights.json"});
}

} // namespace cairn
