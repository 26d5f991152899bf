// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/discovery.h"

namespace cairn {

class FactsCache;
class LinePattern;

/// What a walk found for one run.
struct RunParts {
    Path path;
    std::vector<Holding> holdings;
    std::vector<Path> logs;
    std::vector<Link> links;
    std::vector<Error> problems;
    std::uint64_t bytes = 0;
    std::vector<Link> dangling;
    std::vector<Mount> mounts;
    Link via;
    std::vector<Path> logFolders; ///< with no checkpoint yet, and not known to be part of a run
    bool isOnlyLogs = false;

    /// Those that its layout declares for printed output.
    const std::vector<LinePattern>& linePatterns() const;
};

/// Reads the records, logs and state of a run. What cannot be read becomes a problem or a finding; only a stop fails.
Result<RunData> assembleRun(FolderTree& tree, RunParts parts, Depth depth, FactsCache& facts, const Task& task);

} // namespace cairn
