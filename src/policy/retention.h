// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/rules.h"
#include "policy/protection.h"
#include "policy/ranking.h"

namespace cairn {

/// What is to become of one checkpoint.
struct Judgement {
    const Checkpoint* checkpoint = nullptr;
    std::vector<Reason> reasons;
    bool goes = false;
    bool passedOver = false; ///< the rules would remove it, were it not protected or damaged

    bool isDiverted = false; ///< it does not go, but is shrunk or archived in its place

    bool has(Why why) const;
};

/// What is to become of a run. It points into the Run.
struct RunJudgement {
    const Run* run = nullptr;
    std::optional<RankingMetric> metric;
    std::vector<Judgement> checkpoints; ///< in the run's order
    std::vector<PlanItem> leftovers;    ///< those that go
    std::vector<PlanItem> sparedLeftovers;
    std::string savedLog; ///< CSV to write, if the run's history would go with its checkpoints
};

/// Applies the rules for a single run. What no rule wants is marked to go, and a budget may take that back.
/// `remembered` are protected beside the usual ones.
Result<RunJudgement> judgeRun(const Run& run, const RetentionRules& rules, const std::optional<RankingMetric>& metric,
                              const Facts& facts, KeepReasons remembered = {});

/// Keeps all of a run that is on hold.
RunJudgement keepWhole(const Run& run);

} // namespace cairn
