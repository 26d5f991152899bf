// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/zipwriter.h"

#include "base/bytereader.h"
#include "codec/checksums.h"

namespace cairn {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U64 alignment = 64;
constexpr U16 zip64Version = 45;
constexpr U16 flags = 0x0808;         // UTF-8 names, and the checksum follows the data
constexpr U32 firstDate = 0x00210000; // 1980-01-01, so that equal contents give equal files

template <typename... T>
std::string record(std::string_view signature, T... fields)
{
    std::string bytes(signature);
    (appendLittle(bytes, fields), ...);
    return bytes;
}

/// All ones sends a reader to the zip64 record.
template <typename T>
T capped(U64 value)
{
    return T(std::min<U64>(value, std::numeric_limits<T>::max()));
}

} // namespace

std::string ZipRecords::before(const std::string& name, U64 size)
{
    m_name = name;
    m_start = m_position;
    m_size = size;
    const bool isLarge = size >= UINT32_MAX;

    std::string extra = isLarge ? record("", U16(1), U16(16), U64(0), U64(0)) : "";
    const U64 padding = (alignment - (m_start + 30 + name.size() + extra.size() + 4) % alignment) % alignment;
    extra += record("FB", U16(padding)) + std::string(padding, '\0');
    const U32 unknown = isLarge ? UINT32_MAX : 0;
    std::string header = record("PK\3\4", zip64Version, flags, U16(0), firstDate, U32(0), unknown, unknown,
                                U16(name.size()), U16(extra.size()))
                         + name + extra;
    m_position += header.size() + size;
    return header;
}

std::string ZipRecords::after(U32 crc)
{
    const bool isLarge = m_size >= UINT32_MAX;
    std::string wide = (isLarge ? record("", m_size, m_size) : "") + (m_start >= UINT32_MAX ? record("", m_start) : "");
    if (!wide.empty())
        wide.insert(0, record("", U16(1), U16(wide.size())));
    m_directory += record("PK\1\2", zip64Version, zip64Version, flags, U16(0), firstDate, crc, capped<U32>(m_size),
                          capped<U32>(m_size), U16(m_name.size()), U16(wide.size()), U16(0), U16(0), U16(0), U32(0),
                          capped<U32>(m_start))
                   + m_name + wide;
    ++m_members;

    std::string trailer =
        isLarge ? record("PK\7\10", crc, m_size, m_size) : record("PK\7\10", crc, U32(m_size), U32(m_size));
    m_position += trailer.size();
    return trailer;
}

std::string ZipRecords::ending() const
{
    const U64 start = m_position;
    const U64 size = m_directory.size();
    return m_directory
           + record("PK\6\6", U64(44), zip64Version, zip64Version, U32(0), U32(0), m_members, m_members, size, start)
           + record("PK\6\7", U32(0), start + size, U32(1))
           + record("PK\5\6", U16(0), U16(0), capped<U16>(m_members), capped<U16>(m_members), capped<U32>(size),
                    capped<U32>(start), U16(0));
}

Result<> ZipWriter::add(const std::string& name, ByteSource& data)
{
    CAIRN_TRY(m_sink.write(m_records.before(name, data.size())));
    U32 crc = 0;
    CAIRN_TRY(forEachBlock(data, m_task, [&](Bytes block) {
        crc = updateCrc32(crc, block);
        return m_sink.write(block);
    }));
    return m_sink.write(m_records.after(crc));
}

Result<> ZipWriter::finish()
{
    return m_sink.write(m_records.ending());
}

} // namespace cairn
