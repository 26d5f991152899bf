// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/checksums.h"

#include <bit>
#include <isa-l/crc.h>
#include <zlib.h>

namespace cairn {

std::uint32_t updateCrc32(std::uint32_t crc, Bytes bytes)
{
    return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize)
{
    return std::uint32_t(crc32_combine(first, second, z_off_t(secondSize)));
}

std::uint32_t crc32c(Bytes bytes, std::uint32_t crc)
{
    return ~crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), int(bytes.size()), ~crc);
}

std::uint32_t maskedCrc(std::uint32_t crc)
{
    return std::rotr(crc, 15) + 0xa282ead8;
}

} // namespace cairn
