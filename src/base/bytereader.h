// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <bit>
#include <cstring>
#include <string_view>

namespace cairn {

static_assert(std::endian::native == std::endian::little, "stored numbers are copied without swapping");

/// The little-endian number at any address.
template <typename T>
T loadLittleAt(const char* at)
{
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

template <typename T>
void storeLittleAt(char* at, T value)
{
    std::memcpy(at, &value, sizeof value);
}

/// The little-endian number at `offset`, which the caller has checked.
template <typename T>
T loadLittle(Bytes bytes, std::size_t offset = 0)
{
    return loadLittleAt<T>(bytes.subspan(offset, sizeof(T)).data());
}

template <typename T>
void appendLittle(std::string& bytes, T value)
{
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Reads a source from front to back through a buffer. Views that it returns last until the next call.
class ByteReader {
public:
    explicit ByteReader(ByteSource& source, std::uint64_t position = 0)
        : m_source(source)
        , m_position(position)
    {
    }

    const Path& path() const { return m_source.path(); }
    std::uint64_t position() const { return m_position; }
    std::uint64_t remaining() const { return m_source.size() - std::min(m_position, m_source.size()); }

    Result<std::string_view> take(std::uint64_t length);
    Result<> skip(std::uint64_t length);

    template <typename T>
    Result<T> number()
    {
        return loadLittle<T>(CAIRN_TRY(take(sizeof(T))));
    }

    /// Seven bits to a byte, the lowest first, as in protobuf.
    Result<std::uint64_t> varint();

    /// Up to and including the next newline, or to the end if there is none. A longer line is Unsupported.
    Result<std::string_view> line(std::uint64_t limit);

private:
    std::string_view buffered() const;
    Result<> fill(std::uint64_t length);

    ByteSource& m_source;
    std::uint64_t m_position;
    std::uint64_t m_bufferStart = 0;
    std::string m_buffer;
};

} // namespace cairn
