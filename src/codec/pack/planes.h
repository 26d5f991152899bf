// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <array>

namespace cairn::pack {

using PlaneStarts = std::array<const char*, 8>;

/// Those that every CPU of this family has, or the best of this CPU. The bytes that come out are the same.
enum class Instructions { Baseline, Best };

/// Rotates each value of `width` bytes left by one bit, and lays the bytes out plane after plane. `width` is 2, 4 or 8.
void splitPlanes(Bytes values, std::size_t width, char* planes, Instructions instructions = Instructions::Best);
/// The other way, from planes that may lie anywhere.
void joinPlanes(const PlaneStarts& planes, std::size_t width, MutableBytes values,
                Instructions instructions = Instructions::Best);

} // namespace cairn::pack
