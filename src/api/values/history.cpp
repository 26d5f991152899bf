// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/history.h"

#include "api/values/direction.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

void settleSeries(Series& series)
{
    if (!std::ranges::is_sorted(series, {}, &Point::step))
        std::ranges::stable_sort(series, {}, &Point::step);
    const auto kept = std::unique(series.rbegin(), series.rend(), [](Point a, Point b) { return a.step == b.step; });
    series.erase(series.begin(), kept.base());
}

} // namespace

void History::settle()
{
    // Each metric sees a resume at its own next point, so the earliest of those that overlap is the place.
    std::vector<std::pair<double, double>> rewinds;
    for (auto& [name, points] : series) {
        for (std::size_t i = 1; i < points.size(); ++i) {
            if (points[i].step < points[i - 1].step)
                rewinds.emplace_back(points[i].step, points[i - 1].step);
        }
        settleSeries(points);
    }
    std::ranges::sort(rewinds);
    double coveredUntil = 0;
    for (const auto& rewind : rewinds) {
        if (&rewind == rewinds.data() || rewind.first > coveredUntil)
            resumes.push_back(rewind.first);
        coveredUntil = std::max(coveredUntil, rewind.second);
    }
    std::ranges::sort(resumes);
    resumes.erase(std::unique(resumes.begin(), resumes.end()), resumes.end());
    settleSeries(epochs);
    settleSeries(times);
}

void History::cutAt(double step)
{
    const auto isVoid = [step](Point point) { return point.step >= step; };
    for (auto& [name, points] : series)
        std::erase_if(points, isVoid);
    std::erase_if(series, [](const auto& named) { return named.second.empty(); });
    std::erase_if(epochs, isVoid);
    std::erase_if(times, isVoid);
}

void History::attributeTo(const Path& file)
{
    for (const auto& [name, points] : series)
        sources[name] = {file};
    for (const auto& [checkpoint, scores] : scoresByName) {
        for (const auto& [name, value] : scores)
            sources[name] = {file};
    }
}

std::optional<double> valueAt(const Series& series, double step)
{
    const auto found = std::ranges::lower_bound(series, step, {}, &Point::step);
    return found != series.end() && found->step == step ? std::optional(found->value) : std::nullopt;
}

double interpolate(const Series& series, double step)
{
    const auto after = std::ranges::lower_bound(series, step, {}, &Point::step);
    if (after == series.end())
        return series.back().value;
    if (after == series.begin() || after->step == step)
        return after->value;
    const Point before = after[-1];
    return std::lerp(before.value, after->value, (step - before.step) / (after->step - before.step));
}

Series thinned(const Series& series, std::size_t most)
{
    if (series.size() <= most)
        return series;
    const std::size_t stretch = 2 * series.size() / std::max<std::size_t>(most, 2) + 1;
    std::set<std::size_t> kept{0, series.size() - 1};
    for (std::size_t first = 0; first < series.size(); first += stretch) {
        std::size_t lowest = first;
        std::size_t highest = first;
        std::size_t gap = first;
        for (std::size_t i = first; i < std::min(first + stretch, series.size()); ++i) {
            lowest = isBetter(series[i].value, series[lowest].value, Direction::Min) ? i : lowest;
            highest = isBetter(series[i].value, series[highest].value, Direction::Max) ? i : highest;
            gap = std::isfinite(series[i].value) ? gap : i;
        }
        kept.insert({lowest, highest, std::isfinite(series[gap].value) ? lowest : gap});
    }
    Series points;
    for (const std::size_t i : kept)
        points.push_back(series[i]);
    return points;
}

std::optional<double> stepAtEndOf(const Series& epochs, double epoch)
{
    const auto found = std::find_if(epochs.rbegin(), epochs.rend(), [&](Point point) { return point.value == epoch; });
    return found == epochs.rend() ? std::nullopt : std::optional(found->step);
}

} // namespace cairn
