// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <array>

namespace cairn::pack {

using Planes = std::array<const char*, 8>;

/// Rotates each value of `width` bytes left by one bit, and lays the bytes out plane after plane. `width` is 2, 4 or 8.
void splitPlanes(Bytes values, std::size_t width, char* planes);
/// The other way, from planes that may lie anywhere.
void joinPlanes(const Planes& planes, std::size_t width, MutableBytes values);

} // namespace cairn::pack
