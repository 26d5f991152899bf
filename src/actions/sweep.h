// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/retention.h"

namespace cairn {

/// One metric for all the runs: the one that the user chose, or else the one that most of them rank by.
Result<RankingMetric> sweepMetric(const std::vector<Run>& runs, const MetricChoice& choice);

struct Standings {
    /// The finished runs outside the top, each with its place in words.
    std::map<const Run*, std::string> losers;
    /// The runs outside the top that keep their checkpoints all the same.
    std::vector<PlanItem> spared;
};

/// Ranks runs by their best sound checkpoint. A run that ties with the last of the top `count` is among them.
Result<Standings> rankRuns(const std::vector<Run>& runs, std::size_t count, const RankingMetric& metric,
                           const PlanContext& context);

/// Removes every checkpoint of a run but those that someone has marked or that something outside it needs.
Result<RunJudgement> judgeLoser(const Run& run, const std::string& place, const PlanContext& context);

} // namespace cairn
