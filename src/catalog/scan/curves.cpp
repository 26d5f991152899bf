// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/curves.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

void traceExtremes(RunData& data)
{
    Run& run = data.run;
    for (const auto& [name, series] : data.history.series) {
        const auto first = std::ranges::find_if(series, [](const Point& p) { return std::isfinite(p.value); });
        const bool mayRank = isValidationMetric(name) || (run.metric && run.metric->name == name);
        if (first == series.end() || !mayRank || !data.hasLog)
            continue;
        Extremes& extremes = run.extremes[name] = {*first, *first};
        for (const Point& point : series) {
            if (isBetter(point.value, extremes.lowest.value, Direction::Min))
                extremes.lowest = point;
            if (isBetter(point.value, extremes.highest.value, Direction::Max))
                extremes.highest = point;
        }
    }
}

void summarizeCurves(RunData& data)
{
    for (const auto& [name, series] : data.history.series) {
        CurveSummary summary{NAN, NAN, series.back().value};
        for (const Point point : series) {
            if (std::isfinite(point.value))
                summary = {std::fmin(summary.min, point.value), std::fmax(summary.max, point.value), summary.last};
        }
        data.run.curves.emplace_hint(data.run.curves.end(), name, summary);
    }
}

void traceTrend(RunData& data)
{
    constexpr std::size_t most = 48;
    Run& run = data.run;
    const std::map<std::string, Series>& curves = data.history.series;
    const std::string name = run.metric ? run.metric->name : "";
    auto found = curves.find(name);
    const Checkpoint* best = found == curves.end() ? run.find(run.best) : nullptr;
    for (const auto& [own, value] : best ? best->metrics : Metrics()) { // each experiment has its own curve
        if (own.ends_with('/' + name))
            found = curves.find(own);
    }
    if (found == curves.end())
        return;
    const Series& all = found->second;
    const std::size_t count = std::min(all.size(), most);
    for (std::size_t i = 0; i < count; ++i)
        run.trend.push_back(all[count > 1 ? i * (all.size() - 1) / (count - 1) : 0]);
}

} // namespace

void traceCurves(RunData& data)
{
    traceExtremes(data);
    summarizeCurves(data);
    traceTrend(data);
}

} // namespace cairn
