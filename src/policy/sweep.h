// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "policy/retention.h"

namespace cairn {

struct SweepCut {
    /// The finished runs outside the top, each with its place in words.
    std::map<const Run*, std::string> losers;
    /// The runs outside the top that keep their checkpoints all the same.
    std::vector<PlanItem> spared;
};

/// Ranks runs by their best sound checkpoint. A run that ties with the last of the top `count` is among them.
Result<SweepCut> cutSweep(const std::vector<Run>& runs, std::size_t count, const RankingMetric& metric,
                          const Facts& facts);

/// Removes every checkpoint of a run but those that someone has marked or that something outside it needs.
RunJudgement judgeLoser(const Run& run, const std::string& place, const Facts& facts);

} // namespace cairn
