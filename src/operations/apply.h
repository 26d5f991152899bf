// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"

namespace cairn {

/// Carries out a plan. It locks every run and checks that nothing the plan relied on has changed before it touches
/// any of them.
Outcome applyPlan(FileSystem& fs, const Plan& plan, Task& task);

/// Finishes or rolls back an interrupted change, so that a plan made afterwards sees the run as it will be.
Result<> recoverRun(FileSystem& fs, const Path& run, Task& task);

} // namespace cairn
