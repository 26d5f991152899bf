// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"

#include <cstdint>
#include <string>

namespace cairn {

enum class Role : std::uint8_t {
    Weights,
    Optimizer,
    Other, ///< schedulers, random states, counters, best scores so far
};

enum class TensorFormat { Torch, Safetensors };

/// Picks one of the models in a checkpoint, by the keys that lead to its state dict.
struct ModelChoice {
    std::string name; ///< or its beginning; empty for the usual one
    bool ema = false;
    bool stripsPrefixes = false; ///< `module.` and `_orig_mod.`

    CAIRN_FIELDS(name, ema, stripsPrefixes)
};

std::string_view nameOf(Role role);

} // namespace cairn
