// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

// What a run remembers of the checkpoints that it has archived, in `.cairn/archived/`. A record outlasts a recall, and
// counts again once the checkpoint is gone. docs/state.md describes them.

Path archivedFolder(const Path& run);

/// `archived` is as Run::archived will have it.
std::string archiveRecordText(const Path& run, const Checkpoint& archived);

/// Fills in Run::archived.
void findArchived(FileSystem& fs, Run& run);
/// Those that are archived and not in Run::archived, because another checkpoint has taken their name.
std::vector<Checkpoint> findDisplaced(FileSystem& fs, const Run& run);

/// Where the curves are kept of a run whose log lay in its archived checkpoints.
Path archivedCurvesFile(const Path& run);
/// Adds those, and to the curves that come from no log the scores of the archived checkpoints.
void addArchivedScores(FileSystem& fs, RunData& data, const Task& task);

} // namespace cairn
