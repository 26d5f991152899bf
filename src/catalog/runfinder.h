// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/discovery.h"

namespace cairn {

// These look only at the folders close by, so that the answers are the same wherever a scan begins.

/// The run that a folder of checkpoints belongs to.
Path runOf(FolderTree& tree, const Holding& holding);
/// The logs in a folder and in its log folders.
std::vector<Path> logsOf(FolderTree& tree, const Path& folder);
/// The run that `path` is part of, or else `path` itself.
Path runAround(FolderTree& tree, const Path& path);

} // namespace cairn
