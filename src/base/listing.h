// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <sys/stat.h>

#include <vector>

namespace cairn {

// How realFileSystem() looks at folders.

/// `name` is what leads from `base` to the file, if anything. They are joined only if the path is needed.
FileInfo infoOf(const struct stat& status, const Path& base, std::string_view name = {});

/// On a slow disk, it asks about the entries of a large folder many at a time.
Result<std::vector<DirEntry>> listFolder(const Path& folder);

/// By the kind of its file system, or else by how long a few calls take.
bool answersFromAfar(const Path& folder);

} // namespace cairn
