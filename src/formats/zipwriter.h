// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <vector>

namespace cairn {

/// Streams an uncompressed zip archive as PyTorch lays it out: each member's data is aligned, so that it can be mapped.
/// It uses zip64 where sizes or counts need it.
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
    Result<> write(Bytes bytes);

    ByteSink& m_sink;
    Task& m_task;
    std::uint64_t m_position = 0;
    std::uint64_t m_members = 0;
    std::string m_directory;
};

} // namespace cairn
