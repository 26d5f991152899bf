// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn::pack {

// Values of one sign, such as Adam's second moments, leave a plane of noise with the same lowest bit in each byte.
// A narrow plane drops that bit. It is as small as Huffman coding would make it, and many times faster to decode.

/// The size of the narrow form that it put in `out`, or nothing if there is no such form that is shorter.
std::optional<std::size_t> narrowPlane(Bytes plane, MutableBytes out);

/// Whether a plane that is not stored as it is has the narrow form, rather than being a zstd frame.
bool isNarrow(Bytes stored);
/// False if `stored` has the wrong size for `plane`.
bool widenPlane(Bytes stored, MutableBytes plane);

} // namespace cairn::pack
