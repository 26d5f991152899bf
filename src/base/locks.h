// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

// The two halves of realFileSystem().lock().

/// Needs no space. Excludes nobody on a file system without locks, where the lock on a file must do.
Result<std::unique_ptr<FileLock>> lockFolder(const Path& folder);

/// Takes the kernel's lock, which is all that version 0.1 knows, and a lease, which holds where that one does not.
Result<std::unique_ptr<FileLock>> lockFile(const Path& path);

} // namespace cairn
