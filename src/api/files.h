// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <vector>

namespace cairn {

// The requests that serve to browse another machine, and to fetch from it.

struct Listing {
    Path folder;                      ///< absolute
    std::vector<std::string> folders; ///< in natural order, with the links to folders
    std::vector<std::string> files;
    bool isCut = false; ///< there are more

    CAIRN_FIELDS(folder, folders, files, isCut)
};

struct ListRequest {
    static constexpr std::string_view tag = "list";
    using Reply = Listing;

    Path folder;

    CAIRN_FIELDS(folder)
};

struct FileDigest {
    std::string name; ///< its path from the folder; empty if the request names this very file
    std::uint64_t bytes = 0;
    std::string sha256;

    CAIRN_FIELDS(name, bytes, sha256)
};

/// Reads a file, or all those beneath a folder. It refuses what would not open elsewhere.
struct DigestsRequest {
    static constexpr std::string_view tag = "digests";
    using Reply = std::vector<FileDigest>;

    Path path;

    CAIRN_FIELDS(path)
};

/// Clears a folder in the user's cache, for something that is made only to be fetched, and gives its path.
struct StagingRequest {
    static constexpr std::string_view tag = "staging";
    using Reply = Path;

    Path source;         ///< what it is made from
    std::string purpose; ///< each has a folder of its own

    CAIRN_FIELDS(source, purpose)
};

} // namespace cairn
