// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/assessment.h"

namespace cairn {

using Rivals = std::vector<const Run*>;

Rivals rivalsIn(const std::vector<Run>& runs);

/// One metric for all the runs: the one that the user chose, or else the one that most of them rank by.
Result<RankingMetric> commonMetric(const Rivals& runs, const MetricChoice& choice);

/// Each run stands with its best by the common metric, or with its promoted checkpoint. Unless a metric is chosen,
/// `val_loss` and `eval/loss` are one. A run that lacks the metric is ranked by its own, after the others. Of equals,
/// the one that was given first wins.
Ranking rankRuns(const Rivals& runs, const MetricChoice& choice);

/// The winner of that ranking, or why there is none.
Result<Pick> bestAmong(const Rivals& runs, const MetricChoice& choice);

/// A copy with only what ranking reads, which is cheap to keep.
Run essentialsOf(const Run& run);

/// The findings by which a validation makes its checkpoint unusable.
std::vector<Finding> faultsOf(const Validation& validation);

} // namespace cairn
