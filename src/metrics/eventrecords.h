// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytereader.h"
#include "codec/checksums.h"

namespace cairn {

// A record of TensorBoard's event files is a length, its checksum, an event, and the checksum of that.
inline constexpr std::uint64_t recordHeaderSize = 12;
inline constexpr std::uint64_t recordFooterSize = 4;

/// Nothing if the header is damaged.
inline std::optional<std::uint64_t> eventLengthIn(std::string_view header)
{
    const bool isSound = maskedCrc(crc32c(header.substr(0, 8))) == loadLittle<std::uint32_t>(header, 8);
    return isSound ? std::optional(loadLittle<std::uint64_t>(header)) : std::nullopt;
}

inline bool isWholeRecord(std::uint64_t length, const ByteReader& in)
{
    return in.remaining() >= recordFooterSize && length <= in.remaining() - recordFooterSize;
}

} // namespace cairn
