// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/foldertree.h"
#include "metrics/linepattern.h"

namespace cairn {

/// For a run that has no log of its own: those that a log folder nearby has under its name or id, or else those beside
/// it that can be no other run's.
std::vector<Path> logsElsewhere(FolderTree& tree, const Path& run);

/// The files of printed output with metrics in them that lie in a folder, or in its `logs/`.
std::vector<Path> outputIn(FolderTree& tree, const Path& folder, const std::vector<LinePattern>& patterns = {});
/// Those in the run; or else those beside it that are named after it, or can be no other run's.
std::vector<Path> outputOfRun(FolderTree& tree, const Path& run, const std::vector<LinePattern>& patterns);

/// Whether a folder has a file that is named as a log of training, directly or in a folder such as `logs/`.
bool showsTraining(FolderTree& tree, const Path& folder);

} // namespace cairn
