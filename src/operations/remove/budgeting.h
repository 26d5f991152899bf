// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/context.h"
#include "policy/retention.h"

#include <set>
#include <vector>

namespace cairn {

class Shrinker;

struct Budget {
    const std::vector<Path>& folders; ///< that it is for
    const std::vector<Run>& runs;
    const std::set<const Run*>& held;
    const RetentionRules& rules;
};

/// Spares what need not go for the budget to be met, and says in the plan how far it is missed. The trash goes first.
/// With a shrinker, checkpoints are diverted to it, and go only if shrinking them all is not enough.
/// Returns what the plan frees by clearing unused packs.
Result<std::uint64_t> meetBudget(const Budget& budget, std::vector<RunJudgement>& judged, Shrinker* shrinker,
                                 const PlanContext& context, Plan& plan);

} // namespace cairn
