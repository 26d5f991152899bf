// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/retention.h"
#include "actions/space.h"

namespace cairn {

/// Of the checkpoints that no rule keeps, spares all that need not go for `freed` to reach `target` bytes.
///
/// The least valuable goes first: the one that leaves the smallest gap in its run for each byte that it frees, where a
/// good score counts for up to twice a bad one, and no score for the middle. `freed` holds what goes anyway, and
/// receives the rest.
Result<> fitBudget(FileSystem& fs, std::vector<RunJudgement>& runs, std::uint64_t target, FreedSpace& freed);

} // namespace cairn
