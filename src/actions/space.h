// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <map>

namespace cairn {

using Files = std::vector<FileInfo>;

/// The files at and beneath each of `roots`. A link counts as itself, not as its target.
Result<Files> filesBeneath(FileSystem& fs, const std::vector<Path>& roots);

/// What the files take on disk, with hard links counted once.
std::uint64_t allocatedTo(const Files& files);

/// Counts what deleting files gives back: their allocated size, and only once the last hard link to each has gone.
class FreedSpace {
public:
    void add(const Files& files);
    /// What adding these would add to bytes().
    std::uint64_t gainFrom(const Files& files) const;
    std::uint64_t bytes() const { return m_bytes; }

private:
    using Identity = std::pair<std::uint64_t, std::uint64_t>;

    std::map<Identity, std::uint64_t> m_linksGone;
    std::uint64_t m_bytes = 0;
};

} // namespace cairn
