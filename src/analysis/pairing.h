// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <vector>

namespace cairn {

struct Pairing {
    std::vector<std::pair<std::size_t, std::size_t>> pairs; ///< indices into A and B, in the order of A
    std::vector<std::string> mapping;                       ///< in words, whatever was assumed beyond equal names
};

/// Pairs the tensors of two checkpoints. Equal names come first. The rest are paired without the `module.` and
/// `_orig_mod.` that wrappers add, and then across containers: `fc.weight` with `model_state_dict/fc.weight`.
Pairing pairTensors(const std::vector<std::string>& a, const std::vector<std::string>& b);

} // namespace cairn
