// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/foldertree.h"

namespace cairn {

/// For a run that has no log of its own: those that a log folder nearby has under its name or id, or else those beside
/// it that can be no other run's.
std::vector<Path> logsElsewhere(FolderTree& tree, const Path& run);

/// Whether a folder has a file that is named as a log of training, directly or in a folder such as `logs/`.
bool showsTraining(FolderTree& tree, const Path& folder);

} // namespace cairn
