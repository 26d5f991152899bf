// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/usage.h"
#include "base/filesystem.h"

namespace cairn {

/// `folder` is absolute, and free of links.
Result<DiskUsage> measureUsage(FileSystem& fs, const Path& folder, Task& task);

} // namespace cairn
