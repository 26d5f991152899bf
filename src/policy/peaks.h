// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "policy/protection.h"

namespace cairn {

/// As rankBy(), for each series.
std::map<std::string, std::vector<const Checkpoint*>> rankEachSeries(const Run& run, const RankingMetric& metric);

/// The saves on either side of the best point of a curve, if that fell between saves and so may be in either.
/// `newestFirst` is one series.
KeepReasons neighboursOfBestPoint(const Run& run, const std::vector<const Checkpoint*>& newestFirst,
                                  const RankingMetric& metric);
/// The run's metric, unless only its log has a validation metric.
std::optional<RankingMetric> curveMetricOf(const Run& run);

} // namespace cairn
