// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Fails if no checkpoint has the metric, or if its direction is neither given nor clear from its name.
Result<RankingMetric> resolveMetric(const Run& run, const MetricChoice& choice);

/// The checkpoints that have a finite value, best first and the earlier of equals first. A copy is among them only
/// if its source is gone.
std::vector<const Checkpoint*> rankBy(const Run& run, const RankingMetric& metric);

/// "lowest val_loss (0.5398)"
std::string describeRank(double score, const RankingMetric& metric);
std::string describeRank(const Checkpoint& checkpoint, const RankingMetric& metric);

/// The promoted one; else the best by `choice` or by the user's stored choice; else the trainer's; else by the run's
/// metric. What is known to be unusable is passed over, and `why` says so. The path is empty if there is none.
Result<Pick> bestOfRun(const Run& run, const MetricChoice& choice);
/// Sets `best` and `whyBest`.
Result<> chooseBest(Run& run);

/// What is wrong with the bests that the trainer recorded: one problem for each that is gone or unusable.
std::vector<Error> problemsOfRecordedBests(const Run& run);

/// "2 of 20 saves have a score", if no more than half of them have one by `metric`; otherwise empty.
std::string describeFewScores(const Run& run, const std::string& metric);

/// Of several at that step, the latest attempt. The error names the nearest steps that have one.
Result<Pick> pickAtStep(const Run& run, std::int64_t step);

} // namespace cairn
