// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

/// Continues the CRC-32 of zip and gzip, which starts at 0.
std::uint32_t updateCrc32(std::uint32_t crc, Bytes bytes);
/// Of less than 2 GiB.
std::uint32_t crc32c(Bytes bytes);

} // namespace cairn
