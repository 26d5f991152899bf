// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "service/workspace.h"

namespace cairn {

// From the paths of a request to the runs that it is about.

/// As Locator::real(), but a file stands for the folder that it is in.
Result<Path> realFolderOf(const Workspace& workspace, const Path& path);
/// The runs beneath a folder, with those that have saved nothing yet.
Result<ScanResult> scanAll(const Workspace& workspace, const Path& folder, Depth depth, Task& task,
                           const RunReceiver& receiver = {});
/// A deep scan, which fails if it finds no checkpoints.
Result<ScanResult> scanSome(const Workspace& workspace, const Path& folder, Task& task);
/// The run that `path` is, or is part of.
Result<RunData> loadRun(const Workspace& workspace, const Path& path, Depth depth, Task& task);

/// The runs that hold these checkpoints, and their paths as the runs know them.
Result<std::vector<Selection>> selectWhole(const Workspace& workspace, const std::vector<Path>& checkpoints,
                                           Depth depth, Task& task);
Result<Selection> selectInOneRun(const Workspace& workspace, const std::vector<Path>& checkpoints, Depth depth,
                                 Task& task);
/// The run that knows of something at a path that is not there, by `knows`.
Result<Selection> selectAbsent(const Workspace& workspace, const Path& path,
                               const std::function<bool(const Run&, const Path&)>& knows, Task& task);
/// As Locator::select(), but a path may also be that of an orphan's pack or of its reference.
Result<std::vector<Selection>> selectWithOrphans(const Workspace& workspace, const std::vector<Path>& paths,
                                                 Task& task);

/// Adds the runs that have archived checkpoints at or beneath a path, which need not exist. NotFound if none has.
Result<> addArchivedAt(const Workspace& workspace, const Path& path, std::vector<Selection>& selections, Task& task);
/// The archived checkpoint that was at this very path, if nothing is there now.
std::optional<Checkpoint> findArchived(const Workspace& workspace, const Path& path, Task& task);

struct StateOwners {
    std::vector<Path> folders;
    std::vector<Path> strays; ///< those among them that a trainer reads strictly
};

/// The folders whose `.cairn/` has state for what is at or beneath `paths`.
Result<StateOwners> findStateOwners(const Workspace& workspace, const std::vector<Path>& paths, Task& task);

} // namespace cairn
