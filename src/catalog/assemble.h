// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/discovery.h"

namespace cairn {

class FactsCache;
class LinePattern;

enum class Depth {
    Names,   ///< only the checkpoints at or beside the path, and what they lack; no logs
    Newest,  ///< names, logs and records; a checkpoint is opened only to tell whether `last.*` is the latest
    Shallow, ///< names, logs and records; a checkpoint is opened only to find what `best.*` is a copy of
    Headers, ///< as Deep, except in a run that has a checkpoint which would take long to decompress
    Deep,    ///< also the values stored inside every checkpoint
};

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
