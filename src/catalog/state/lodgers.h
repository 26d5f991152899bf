// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

// A lodger is a folder that a trainer reads strictly through a link, as with `checkpoints -> /scratch/job`. Its journal
// and trash can be neither in it nor on another disk, so they are in the folder above it, its host, which it may share.

namespace cairn {

/// The file by which the host's state names a lodger.
Path lodgerFile(const Path& folder);
std::string lodgerText(const Mount& mount);

bool isLodger(FileSystem& fs, const Path& folder);
/// The link that the trainer uses, if `folder` is a lodger and that still leads to it.
std::optional<Path> linkToLodger(FileSystem& fs, const Path& folder);

/// The lodger of `host` that `path` lies in, if any.
std::optional<Path> lodgerAround(FileSystem& fs, const Path& host, const Path& path);

} // namespace cairn
