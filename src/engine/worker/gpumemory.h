// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

#include <optional>

namespace cairn {

/// The free memory of a GPU, by CUDA's number for it. It creates no context, which would itself take memory from the
/// training job there. Null if the driver does not say.
std::optional<std::uint64_t> freeMemoryOf(int gpu);

} // namespace cairn
