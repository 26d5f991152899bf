// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <atomic>
#include <mutex>

namespace cairn {

/// Manages the page cache for the reads of one open file. If the file was not cached, it has the kernel read further
/// ahead, and drops what has been read, so that reading a terabyte pushes no trainer's data out. A file that was cached
/// is left as it is. Any thread may call it.
class CacheManners {
public:
    /// `file` must stay open until this is destroyed.
    CacheManners(int file, std::uint64_t size)
        : m_file(file)
        , m_size(size)
    {
    }

    ~CacheManners();

    void beforeRead(std::uint64_t offset, std::uint64_t length);

private:
    bool seemsCached() const;

    const int m_file;
    const std::uint64_t m_size;

    std::once_flag m_probed;
    bool m_isCold = false;

    std::atomic<std::uint64_t> m_dropped = 0; ///< up to here, in the latest pass over the file
};

} // namespace cairn
