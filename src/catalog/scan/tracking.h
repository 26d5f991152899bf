// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

// MLflow's SQLite store has the metrics of many runs, and lies above their folders.

/// Whether the folder is named by a run's id, beneath what may be a store.
bool isTrackedFolder(FolderTree& tree, const Path& folder);

/// The history of the run in a store nearby, found by the id in its path, by its logged models, or else by the time
/// of its saves. Logged models also get their steps and scores. Empty if there is none; only a stop fails.
Result<History> readTrackedHistory(FolderTree& tree, Run& run, const Task& task);

} // namespace cairn
