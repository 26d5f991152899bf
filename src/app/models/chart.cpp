// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/chart.h"

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

std::optional<Series> pointsAlong(const RunData& data, const std::string& tag, XAxis axis)
{
    const auto found = data.history.series.find(tag);
    if (found == data.history.series.end())
        return std::nullopt;
    const std::optional<Series> scale = axis == XAxis::Step ? Series() : scaleOf(data, axis);
    if (!scale)
        return std::nullopt;
    Series points = found->second;
    for (Point& point : points)
        point.step = along(*scale, point.step) / (axis == XAxis::Time ? 60 : 1);
    return points;
}

/// Each member counts only between its own ends. Where one is not finite, the mean is not either.
Series meanOf(const std::vector<Series>& members, Series& lowest, Series& highest)
{
    constexpr std::size_t mostSteps = 2000;
    std::set<double> steps;
    for (const Series& member : members) {
        for (const Point point : member)
            steps.insert(point.step);
    }
    const std::size_t stride = steps.size() / mostSteps + 1;
    Series mean;
    for (std::size_t index = 0; const double step : steps) {
        const bool isDue = index++ % stride == 0;
        if (!isDue && index != steps.size())
            continue;
        double sum = 0;
        double count = 0;
        Span range{HUGE_VAL, -HUGE_VAL};
        for (const Series& member : members) {
            if (step < member.front().step || step > member.back().step)
                continue;
            const double value = valueAt(member, step).value_or(interpolate(member, step));
            sum += value;
            ++count;
            range = {std::fmin(range.low, value), std::fmax(range.high, value)};
        }
        mean.push_back({step, sum / count});
        lowest.push_back({step, range.low});
        highest.push_back({step, range.high});
    }
    return mean;
}

ChartLine lineOf(std::size_t subject, std::size_t tag, std::vector<Series> members, double smoothing)
{
    Series lowest;
    Series highest;
    const auto values =
        std::make_shared<Series>(members.size() == 1 ? std::move(members[0]) : meanOf(members, lowest, highest));
    ChartLine line{subject, tag, Trace(values), {}, std::move(lowest), std::move(highest)};
    if (auto smooth = smoothedBy(*values, smoothing))
        line.smooth.emplace(std::make_shared<Series>(std::move(*smooth)));
    if (!line.lowest.empty()) {
        line.lowest = smoothedBy(line.lowest, smoothing).value_or(line.lowest);
        line.highest = smoothedBy(line.highest, smoothing).value_or(line.highest);
    }
    return line;
}

/// Clipping leaves out what lies far from the bulk of all the lines, such as a run that diverged.
Span fittedValues(const Chart& chart, const ChartOptions& options)
{
    std::vector<double> bulk;
    Span all{HUGE_VAL, -HUGE_VAL};
    const auto isDrawable = [&](double value) {
        return std::abs(value) < 1e200 && (!options.logarithmic || value > 0);
    };
    for (const ChartLine& line : chart.lines) {
        std::ranges::copy_if(line.values.sample(chart.x, 100), std::back_inserter(bulk), isDrawable);
        for (const Series* series : {&line.values.points(), &line.lowest, &line.highest}) {
            for (const Point point : *series) {
                if (isDrawable(point.value) && point.step >= chart.x.low && point.step <= chart.x.high)
                    all = {std::min(all.low, point.value), std::max(all.high, point.value)};
            }
        }
    }
    if (all.low > all.high)
        return {0.1, 1};
    if (options.logarithmic) {
        const double factor = all.high > all.low ? std::pow(all.high / all.low, 0.05) : 1.1;
        return {all.low / factor, all.high * factor};
    }
    constexpr std::size_t fewestToClip = 20;
    std::ranges::sort(bulk);
    if (options.clipsOutliers && bulk.size() >= fewestToClip) {
        const Span usual{bulk[bulk.size() / 10], bulk[bulk.size() - 1 - bulk.size() / 10]};
        const double spread = usual.high - usual.low;
        if (spread > 0 && all.high > usual.high + 4 * spread)
            all.high = usual.high + spread;
        if (spread > 0 && all.low < usual.low - 4 * spread)
            all.low = usual.low - spread;
    }
    const double margin = all.high > all.low ? (all.high - all.low) * 0.05 : std::max(std::abs(all.high) * 0.1, 1e-6);
    return {all.low - margin, all.high + margin};
}

} // namespace

Chart makeChart(const ChartTags& tags, const ChartBoard& board, const Histories& histories, const ChartOptions& options)
{
    Chart chart{.logarithmic = options.logarithmic};
    Span extent{HUGE_VAL, -HUGE_VAL};
    for (std::size_t subject = 0; subject < board.subjects.size(); ++subject) {
        for (std::size_t tag = 0; tag < tags.size(); ++tag) {
            std::vector<Series> members;
            const bool isShown = std::ranges::count(board.tags, tags[tag]) > 0;
            for (const Path& run : board.subjects[subject].shownRuns) {
                const auto history = isShown ? histories.find(run) : histories.end();
                if (auto points = history == histories.end() ? std::nullopt
                                                             : pointsAlong(*history->second, tags[tag], options.axis))
                    members.push_back(std::move(*points));
            }
            if (members.empty())
                continue;
            const Series& points =
                chart.lines.emplace_back(lineOf(subject, tag, std::move(members), options.smoothing)).values.points();
            extent = {std::min(extent.low, points.front().step), std::max(extent.high, points.back().step)};
        }
    }
    const double margin =
        extent.high > extent.low ? (extent.high - extent.low) * 0.01 : std::max(std::abs(extent.low) * 0.1, 1.0);
    if (!chart.lines.empty())
        chart.x = options.zoom.value_or(Span{extent.low - margin, extent.high + margin});
    chart.y = fittedValues(chart, options);
    return chart;
}

std::vector<double> ticksIn(Span span, int count, bool logarithmic)
{
    constexpr int mostTicks = 50;
    const bool goesByPowers = logarithmic && span.high > 30 * span.low;
    if (goesByPowers)
        span = {std::log10(span.low), std::log10(span.high)};
    const double rough = (span.high - span.low) / std::max(count, 2);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    double step = power;
    for (const double factor : {2, 5, 10})
        step = step * 1.3 < rough ? power * factor : step;
    step = goesByPowers ? std::max(step, 1.0) : step;
    std::vector<double> ticks;
    const double first = std::ceil(span.low / step);
    for (int i = 0; i < mostTicks && (first + i) * step <= span.high; ++i)
        ticks.push_back(goesByPowers ? std::pow(10, (first + i) * step) : (first + i) * step);
    return ticks;
}

QString tickLabel(double value)
{
    const double size = std::abs(value);
    if (size >= 1e4 && size < 1e12) {
        const int thousands = int(std::log10(size)) / 3;
        return QString::number(value / std::pow(1000, thousands), 'g', 5) + QString("kMG").at(thousands - 1);
    }
    return size == 0 ? "0" : QString::number(value, 'g', 5);
}

} // namespace cairn::app
