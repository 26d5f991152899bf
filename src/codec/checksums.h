// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

/// Continues the CRC-32 of zip and gzip, which starts at 0.
std::uint32_t updateCrc32(std::uint32_t crc, Bytes bytes);
/// The CRC-32 of two parts joined, from their own.
std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize);
/// Continues a CRC-32C, which starts at 0, over less than 2 GiB.
std::uint32_t crc32c(Bytes bytes, std::uint32_t crc = 0);
/// A CRC-32C as TensorFlow stores it.
std::uint32_t maskedCrc(std::uint32_t crc);

} // namespace cairn
