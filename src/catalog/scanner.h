// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/assemble.h"

namespace cairn {

struct ScanResult {
    std::vector<Run> runs;       ///< in the order of their paths
    std::vector<Error> problems; ///< folders outside any run that could not be listed
    std::vector<Link> links;     ///< those outside these runs, and those in the folder above
};

/// It may be called on several threads at once.
using RunReceiver = std::function<void(const Run&)>;

/// Finds runs. It changes nothing, and follows no link to a folder. Paths given to it are absolute and free of links.
class Scanner {
public:
    Scanner(FileSystem& fs, FactsCache& facts)
        : m_fs(fs)
        , m_facts(facts)
    {
    }

    /// The runs beneath `path`, or the one that `path` is part of. A `receiver` gets each as soon as it is read,
    /// in place of the result.
    Result<ScanResult> scan(const Path& path, Depth depth, Task& task, const RunReceiver& receiver = {}) const;

    /// The run that `path` is, or is part of. NotFound if there is none.
    Result<RunData> load(const Path& path, Depth depth, Task& task) const;

    /// Every folder with a `.cairn/` that holds state for what is at or beneath `path`. Reads no run.
    Result<std::vector<Path>> findStateOwners(const Path& path, Task& task) const;

private:
    FileSystem& m_fs;
    FactsCache& m_facts;
};

/// The links directly in a folder that lead somewhere. None if it is as full as a data set.
std::vector<Link> linksIn(FolderTree& tree, const Path& folder);

} // namespace cairn
