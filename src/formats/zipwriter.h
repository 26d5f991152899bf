// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

// Uncompressed zip archives as PyTorch lays them out: each member's data is aligned, so that it can be mapped. They use
// zip64 where sizes or counts need it.

/// Makes the records that go around the data of the members, in the order in which they are stored.
class ZipRecords {
public:
    std::string before(const std::string& name, std::uint64_t size);
    std::string after(std::uint32_t crc);
    std::string ending() const;

private:
    std::uint64_t m_position = 0;
    std::uint64_t m_members = 0;
    std::string m_directory;
    // Of the member that has begun.
    std::string m_name;
    std::uint64_t m_start = 0;
    std::uint64_t m_size = 0;
};

/// Streams an archive.
class ZipWriter {
public:
    ZipWriter(ByteSink& sink, Task& task)
        : m_sink(sink)
        , m_task(task)
    {
    }

    /// Advances the task by the size of `data`.
    Result<> add(const std::string& name, ByteSource& data);
    Result<> finish();

private:
    ByteSink& m_sink;
    Task& m_task;
    ZipRecords m_records;
};

} // namespace cairn
