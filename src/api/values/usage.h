// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <array>
#include <map>
#include <vector>

namespace cairn {

/// The ages at which one group of files ends and the next begins.
inline constexpr std::array<std::int64_t, 4> ageLimitsInDays{7, 30, 90, 365};
inline constexpr std::array<std::string_view, 5> ageNames{"under a week", "under a month", "under 3 months",
                                                          "under a year", "over a year"};

/// A folder with all that is beneath it, counted as `du` does: allocated blocks, and each hard-linked file once.
struct FolderUsage {
    Path path;
    std::uint64_t bytes = 0;
    std::map<std::string, std::uint64_t> byOwner;
    std::vector<std::uint64_t> byAge; ///< since the last write, youngest first: one more than ageLimitsInDays

    CAIRN_FIELDS(path, bytes, byOwner, byAge)
};

struct DiskUsage {
    std::vector<FolderUsage> folders; ///< the largest few thousand, the whole first; each has its parent among them
    std::vector<Error> problems;      ///< the first few folders that could not be listed, and so count for too little

    CAIRN_FIELDS(folders, problems)
};

/// Weight files with the same bytes, each of which takes space of its own.
struct DuplicateGroup {
    std::vector<Path> paths;
    std::uint64_t bytes = 0; ///< of one

    CAIRN_FIELDS(paths, bytes)
};

struct Duplicates {
    std::vector<DuplicateGroup> groups; ///< the most wasteful first
    bool canShareBlocks = false;        ///< their file system has reflinks
    std::vector<Error> problems;

    CAIRN_FIELDS(groups, canShareBlocks, problems)
};

} // namespace cairn
