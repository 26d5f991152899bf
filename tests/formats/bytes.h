// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytereader.h"
#include "codec/checksums.h"
#include "support/testdir.h"

// Files that the tests of the readers make for themselves.

namespace cairn::test {

inline std::string repeated(std::string_view part, std::size_t times)
{
    std::string whole;
    whole.reserve(part.size() * times);
    for (std::size_t i = 0; i < times; ++i)
        whole += part;
    return whole;
}

template <typename... Numbers>
std::string little(Numbers... numbers)
{
    std::string bytes;
    (appendLittle(bytes, numbers), ...);
    return bytes;
}

struct ZipRecord {
    std::string name;
    std::string data;
    std::uint16_t method = 0; ///< only deflate, which is 8, is applied to the data
    std::uint16_t flags = 0;
    std::size_t listings = 1; ///< in the directory
};

inline std::string zipOf(const std::vector<ZipRecord>& records)
{
    constexpr std::size_t gzipHeader = 10;
    constexpr std::size_t gzipTrailer = 8;
    std::string body;
    std::string directory;
    std::uint16_t entries = 0;
    for (const ZipRecord& record : records) {
        std::string packed = record.data;
        if (record.method == 8) {
            packed = gzipped(record.data);
            packed = packed.substr(gzipHeader, packed.size() - gzipHeader - gzipTrailer);
        }
        const std::string fields =
            little(std::uint16_t(20), record.flags, record.method, std::uint32_t(0), updateCrc32(0, record.data),
                   std::uint32_t(packed.size()), std::uint32_t(record.data.size()), std::uint16_t(record.name.size()),
                   std::uint16_t(0));
        const std::string entry = "PK\1\2" + little(std::uint16_t(20)) + fields + std::string(10, '\0')
                                  + little(std::uint32_t(body.size())) + record.name;
        directory += repeated(entry, record.listings);
        entries += std::uint16_t(record.listings);
        body.append("PK\3\4").append(fields).append(record.name).append(packed);
    }
    return body + directory + "PK\5\6"
           + little(std::uint32_t(0), entries, entries, std::uint32_t(directory.size()), std::uint32_t(body.size()),
                    std::uint16_t(0));
}

} // namespace cairn::test
