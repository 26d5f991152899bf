// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

// Both are best effort: only root may give a file away, and some file systems have no owners or modes. Where the group
// cannot be set, the permissions are narrowed so that nobody gains access by the difference.

/// Gives `path` the owner, group and mode of `like`.
void copyPermissions(const Path& path, const FileInfo& like);

/// Gives a new, private folder the owner, group, ACLs and mode of the folder `like`, which `model` describes.
/// Its owner can always use it.
void copyFolderPermissions(const Path& folder, const Path& like, const FileInfo& model);

} // namespace cairn
