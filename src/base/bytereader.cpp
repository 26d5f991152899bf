// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"

#include <algorithm>

namespace cairn {

std::string_view ByteReader::buffered() const
{
    if (m_position < m_bufferStart || m_position - m_bufferStart > m_buffer.size())
        return {};
    return std::string_view(m_buffer).substr(m_position - m_bufferStart);
}

Result<> ByteReader::fill(std::uint64_t length)
{
    CAIRN_TRY(requireRange(m_source, m_position, length));
    // What is buffered stays, so that the source is read strictly forwards.
    std::string next(buffered());
    const std::uint64_t wanted = std::min(remaining(), std::max(length, 64 * KiB));
    next += CAIRN_TRY(m_source.readString(m_position + next.size(), wanted - next.size()));
    m_buffer = std::move(next);
    m_bufferStart = m_position;
    return {};
}

Result<std::string_view> ByteReader::take(std::uint64_t length)
{
    if (buffered().size() < length)
        CAIRN_TRY(fill(length));
    const std::string_view bytes = buffered().substr(0, length);
    m_position += length;
    return bytes;
}

Result<> ByteReader::skip(std::uint64_t length)
{
    CAIRN_TRY(requireRange(m_source, m_position, length));
    m_position += length;
    return {};
}

Result<std::uint64_t> ByteReader::varint()
{
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const auto byte = CAIRN_TRY(number<std::uint8_t>());
        value |= std::uint64_t(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return corrupt(path(), "the number before byte {} is damaged", m_position);
}

Result<std::string_view> ByteReader::line(std::uint64_t limit)
{
    for (;;) {
        const std::string_view bytes = buffered();
        if (const auto end = bytes.find('\n'); end != std::string_view::npos)
            return take(end + 1);
        if (bytes.size() == remaining())
            return take(bytes.size());
        if (bytes.size() > limit)
            return fail(ErrorKind::Unsupported, path(), "a line is longer than the limit of {} bytes", limit);
        CAIRN_TRY(fill(std::min(remaining(), 2 * bytes.size() + 1)));
    }
}

} // namespace cairn
