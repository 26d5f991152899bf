// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/peaks.h"

#include "base/text.h"
#include "policy/ranking.h"

namespace cairn {

std::map<std::string, Sequence> rankEachSeries(const Run& run, const RankingMetric& metric)
{
    std::map<std::string, Sequence> ranked;
    for (const Checkpoint* checkpoint : rankBy(run, metric))
        ranked[checkpoint->series].push_back(checkpoint);
    return ranked;
}

std::optional<RankingMetric> curveMetricOf(const Run& run)
{
    const bool isSettled = run.metricIsChosen || (run.metric && run.directions.contains(run.metric->name));
    if (isSettled || (run.metric && isValidationMetric(run.metric->name)))
        return run.metric;
    std::vector<std::string> names;
    for (const auto& [name, extremes] : run.extremes) {
        if (isValidationMetric(name) && guessDirection(name))
            names.push_back(name);
    }
    if (names.empty())
        return std::nullopt;
    const std::string name = byRelevance(names)[0];
    return RankingMetric{name, *guessDirection(name)};
}

KeepReasons neighboursOfBestPoint(const Run& run, const Sequence& newestFirst, const RankingMetric& metric)
{
    const auto curve = run.extremes.find(metric.name);
    if (curve == run.extremes.end())
        return {};
    const Point best = metric.direction == Direction::Min ? curve->second.lowest : curve->second.highest;
    const Checkpoint* before = nullptr;
    const Checkpoint* after = nullptr;
    std::size_t scored = 0;
    for (const Checkpoint* save : newestFirst) {
        if (save->metric(metric.name) == best.value)
            return {};
        scored += save->metrics.contains(metric.name) ? 1 : 0;
        const bool isOnTheAxis = save->step && (run.axis == Axis::Step || save->epoch);
        if (!isOnTheAxis || save->superseded)
            continue;
        if (double(*save->step) > best.step)
            after = save;
        else if (!before)
            before = save;
    }
    // Neighbours with scores of their own are judged by those.
    const auto isUnscored = [&](const Checkpoint* save) { return save && !save->metrics.contains(metric.name); };
    if (!isUnscored(before) && !isUnscored(after) && 2 * scored > newestFirst.size())
        return {};
    KeepReasons reasons;
    for (const Checkpoint* save : {before, after}) {
        if (save)
            reasons[save->path].push_back(
                {Why::Best,
                 fmt::format("next to the best {} in the log ({} at {} {})", metric.name, formatNumber(best.value),
                             run.axis == Axis::Step ? "step" : "epoch", formatNumber(best.step))});
    }
    return reasons;
}

} // namespace cairn
