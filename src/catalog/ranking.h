// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"

namespace cairn {

/// What the user asked to rank by. Whatever is left out comes from the run.
struct MetricChoice {
    std::string name;
    std::optional<Direction> direction;

    bool isEmpty() const { return name.empty() && !direction; }
};

/// Fails if no checkpoint has the metric, or if its direction is neither given nor clear from its name.
Result<RankingMetric> resolveMetric(const Run& run, const MetricChoice& choice);

/// The checkpoints that have a finite value, best first and the earlier of equals first. A copy is among them only
/// if its source is gone.
std::vector<const Checkpoint*> rankBy(const Run& run, const RankingMetric& metric);

/// "lowest val_loss (0.5398)"
std::string describeRank(const Checkpoint& checkpoint, const RankingMetric& metric);

/// Sets `best` and `whyBest`: the promoted one; else the best by `choice` or by the user's stored choice; else the
/// trainer's; else by the run's metric. What is known to be unusable is passed over, and `whyBest` says so.
Result<> chooseBest(Run& run, const MetricChoice& choice = {});

/// What is wrong with the bests that the trainer recorded: one problem for each that is gone or unusable.
std::vector<Error> problemsOfRecordedBests(const Run& run);

/// "2 of 20 saves have a score", if no more than half of them have one by `metric`; otherwise empty.
std::string describeFewScores(const Run& run, const std::string& metric);

/// A checkpoint that was looked up, and why it is the answer.
struct Pick {
    Path path;
    std::string why;
    std::vector<Error> warnings;
};

/// Of several at that step, the latest attempt. The error names the nearest steps that have one.
Result<Pick> pickAtStep(const Run& run, std::int64_t step);

/// The name of the metric that most of them rank by; empty if none has one.
std::string commonestMetric(const std::vector<Run>& runs);

/// The best of one run; or of several, the run's best that has the best value of one metric.
Result<Pick> bestAmong(std::vector<Run>& runs, MetricChoice choice);

} // namespace cairn
