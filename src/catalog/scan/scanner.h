// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/assemble.h"

namespace cairn {

struct ScanResult {
    std::vector<Run> runs;       ///< in the order of their paths
    std::vector<Error> problems; ///< outside any run: folders that could not be listed, and links that dangle
    std::vector<Link> links;     ///< those outside these runs, and those in the folders above
};

/// It may be called on several threads at once.
using RunReceiver = std::function<void(Run)>;

/// Finds runs, also behind links to folders, and each only once. It changes nothing.
/// Paths given to it are absolute, and free of links other than a run's mounts.
class Scanner {
public:
    Scanner(FileSystem& fs, FactsCache& facts)
        : m_fs(fs)
        , m_facts(facts)
    {
    }

    /// Whether scan() also gives the folders that have a log and no checkpoint yet.
    bool findsUnsavedRuns = false;
    /// Tried before all others.
    std::vector<const Declaration*> trialLayouts;

    /// The runs beneath `path`, or the one that `path` is part of. A `receiver` gets each as soon as it is read,
    /// in place of the result.
    Result<ScanResult> scan(const Path& path, Depth depth, Task& task, const RunReceiver& receiver = {}) const;

    /// The run that `path` is, or is part of. NotFound if there is none.
    Result<RunData> load(const Path& path, Depth depth, Task& task) const;

    /// Every folder with a `.cairn/` that holds state for what is at or beneath `path`. Reads no run.
    /// It looks behind a link only as far as a change aimed at `path` may reach.
    /// A lodger is listed beside its host, of whose state only its own part is meant.
    /// `strays` receives those among them that a trainer reads strictly.
    Result<std::vector<Path>> findStateOwners(const Path& path, Task& task, std::vector<Path>* strays = nullptr) const;

private:
    FileSystem& m_fs;
    FactsCache& m_facts;
};

/// The link that a change aimed at `aim` would have to reach through to get at the run; null if it may go ahead.
/// It may if it is aimed at that run or at the link.
const Path* barringLink(const Run& run, const Path& aim);

} // namespace cairn
