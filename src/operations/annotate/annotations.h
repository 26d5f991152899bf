// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"

namespace cairn {

/// Adds the steps that pin and unpin these paths, and returns those for which that is a change.
/// A pin is kept on the disk of its checkpoint, and is taken from wherever it is.
Result<std::vector<Path>> changePins(FileSystem& fs, const Run& run, const std::vector<Path>& pinned,
                                     const std::vector<Path>& unpinned, Plan& plan);

} // namespace cairn
