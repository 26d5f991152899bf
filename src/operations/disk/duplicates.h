// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/usage.h"
#include "base/filesystem.h"

#include <map>
#include <mutex>

namespace cairn {

/// Finds identical weight files: by size, then by a sample, and then by a digest of all their bytes. It remembers the
/// digests of files for as long as those are untouched. Any thread may call it.
class DuplicateFinder {
public:
    explicit DuplicateFinder(FileSystem& fs)
        : m_fs(fs)
    {
    }

    /// `folder` is absolute, and free of links. Cairn's own state and archives are left out.
    Result<Duplicates> find(const Path& folder, Task& task);

private:
    Result<std::string> digestOfFile(const TreeEntry& file, Task& task);

    FileSystem& m_fs;
    std::mutex m_mutex;                           ///< guards the rest
    std::map<std::string, std::string> m_digests; ///< by a file's identity, size and times
};

} // namespace cairn
