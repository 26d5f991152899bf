// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/pack/chunkcoder.h"

namespace cairn::pack {

/// A part of the input that is of one kind.
struct Region {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    Values values;
    std::optional<std::uint64_t> baseOffset; ///< of what corresponds to it in the base
};

/// Cuts all of `input` into the regions that become chunks. `tensors` may come in any order and overlap.
/// What lies between them is sampled for floats, which a format with no reader may hold, and is taken to correspond to
/// the same place in a base of the same size.
Result<std::vector<Region>> cutIntoChunks(ByteSource& input, std::vector<Region> tensors, const ByteSource* base,
                                          const Task& task);

} // namespace cairn::pack
