// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"

namespace cairn {

/// Fits a plan to where its runs lie and to what their trainers tolerate, and adds what the user should know of that.
/// Planners go by the paths in a run. Here, steps behind a mount get their real paths and the home on that disk.
Result<> fitToSurroundings(FileSystem& fs, const std::vector<const Run*>& runs, Plan& plan);

/// "run/checkpoints is a link: the files are really in /scratch/job17."
Notice describeLink(const Link& link);

} // namespace cairn
