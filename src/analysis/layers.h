// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/compare.h"

namespace cairn {

/// Follows the run's longest series, through at most 64 evenly chosen checkpoints.
Result<Drift> driftOf(FileSystem& fs, const Run& run, const Calculator& calculator, Task& task);

} // namespace cairn
