// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/discovery.h"

namespace cairn {

// These look only at the folders close by, so that the answers are the same wherever a scan begins.

/// The run that a folder of checkpoints belongs to.
Path runOf(FolderTree& tree, const Holding& holding);
/// The logs in a folder and in its log folders.
std::vector<Path> logsOf(FolderTree& tree, const Path& folder);
/// The run that `path` is part of, or else `path` itself.
Path runAround(FolderTree& tree, const Path& path);

/// What a link to a folder is to the run around it. Nothing if what lies behind it is a run in its own right.
std::optional<Mount> mountAt(FolderTree& tree, const Path& link);

/// The logs that give a run its history.
std::vector<Path> logsOfRun(FolderTree& tree, const Path& run, const Layout& layout);

/// Where a change to a file that is no checkpoint is recorded. Beside checkpoints that must be in their run, since
/// state in a folder of its own would make another run of them.
struct Surroundings {
    Path run;
    Path home;
    bool isRun = false; ///< if not, both are the file's own folder
};

Surroundings surroundingsOf(FolderTree& tree, const Path& folder);

} // namespace cairn
