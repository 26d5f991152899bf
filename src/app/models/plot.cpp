// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/plot.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

/// The last point at each value, and only those by which both rise. Nothing if that leaves no line.
std::optional<Series> risingScale(const Series& points)
{
    Series scale;
    for (const Point point : points) {
        if (!std::isfinite(point.value)
            || (!scale.empty() && (point.step <= scale.back().step || point.value < scale.back().value)))
            continue;
        if (!scale.empty() && point.value == scale.back().value)
            scale.pop_back();
        scale.push_back(point);
    }
    return scale.size() > 1 ? std::optional(std::move(scale)) : std::nullopt;
}

template <typename Value>
Series fromCheckpoints(const Run& run, Value value)
{
    Series points;
    for (const Checkpoint& c : run.checkpoints) {
        if (c.isOriginal() && c.step)
            points.push_back({double(*c.step), value(c)});
    }
    return points;
}

std::vector<std::string> chooseGroups(const RunData& data, const PlotOptions& options)
{
    std::vector<std::string> chosen;
    std::vector<std::string> likely;
    for (const MetricGroup& group : groupsOf(data)) {
        if (std::ranges::count(options.groups, group.name) > 0)
            chosen.push_back(group.name);
        if (likely.empty() || (likely.size() < options.defaultPanels && guessDirection(group.metrics[0])))
            likely.push_back(group.name);
    }
    return chosen.empty() ? likely : chosen;
}

class Builder {
public:
    Builder(const std::vector<PlottedRun>& runs, const PlotOptions& options)
        : m_runs(runs)
        , m_options(options)
    {
    }

    Plot build(const Task& task)
    {
        const RunData& current = *m_runs.front().data;
        m_plot.run = current.run.path;
        chooseAxis(current);
        for (std::string& group : chooseGroups(current, m_options))
            m_plot.panels.push_back({std::move(group)});
        for (const PlottedRun& run : m_runs) {
            if (auto scale = task.check() ? scaleOf(*run.data, m_plot.axis) : std::nullopt)
                addRun(run, std::move(*scale));
        }
        if (!task.check())
            return {};
        for (const Checkpoint& checkpoint : current.run.checkpoints) {
            if (checkpoint.step)
                cover(m_plot.xOf(double(*checkpoint.step)));
        }
        for (const double step : current.history.resumes)
            m_plot.resumes.push_back(m_plot.xOf(step));
        if (const double margin = m_extent.high > m_extent.low ? (m_extent.high - m_extent.low) * 0.02 : 1;
            m_extent.low <= m_extent.high)
            m_plot.whole = {m_extent.low - margin, m_extent.high + margin};
        const bool isRankedByFirst = !m_plot.panels.empty() && current.run.metric
                                     && current.run.metric->name == m_plot.panels[0].curves[0].metric;
        if (const auto peak = unsavedPeakOf(current.run); peak && isRankedByFirst)
            m_plot.peak = Point{m_plot.xOf(peak->step), peak->value};
        return std::move(m_plot);
    }

private:
    void cover(double x) { m_extent = {std::min(m_extent.low, x), std::max(m_extent.high, x)}; }

    void chooseAxis(const RunData& current)
    {
        const auto scale = scaleOf(current, m_options.axis);
        const XAxis own = current.run.axis == Axis::Step ? XAxis::Step : XAxis::Epoch;
        m_plot.axis = scale ? m_options.axis : own;
        m_plot.axisTitle = m_plot.axis == XAxis::Step ? tr("step") : tr("epoch");
        if (!scale && m_options.axis != XAxis::Step)
            m_plot.axisTitle +=
                m_options.axis == XAxis::Time ? tr(" (this run has no times)") : tr(" (this run has no epochs)");
        if (m_plot.axis != XAxis::Time)
            return;
        for (const auto& [seconds, name] :
             {std::pair(1, "seconds"), {60, "minutes"}, {3600, "hours"}, {86400, "days"}}) {
            if (seconds == 1 || scale->back().value >= 3 * seconds)
                std::tie(m_unit, m_plot.axisTitle) = std::pair(seconds, tr(name));
        }
        m_plot.axisTitle +=
            risingScale(current.history.times) ? tr(" since the start") : tr(", judged by the times of the files");
    }

    void addRun(const PlottedRun& run, Series scale)
    {
        for (Point& point : scale)
            point.value /= m_unit;
        for (const MetricGroup& group : groupsOf(*run.data)) {
            const auto panel = std::ranges::find(m_plot.panels, group.name, &Plot::Panel::group);
            for (std::size_t i = 0; panel != m_plot.panels.end() && i < group.metrics.size(); ++i) {
                if (i == 0 || m_options.showsTraining || !isTrainingMetric(group.metrics[i]))
                    panel->curves.push_back(curveOf(run, group.metrics[i], i, scale));
            }
        }
        if (&run == m_runs.data())
            m_plot.scale = std::move(scale);
    }

    Plot::Curve curveOf(const PlottedRun& run, const std::string& metric, std::size_t place, const Series& scale)
    {
        std::shared_ptr<const Series> points(run.data, &run.data->history.series.at(metric));
        if (!scale.empty()) {
            Series moved = *points;
            for (Point& point : moved)
                point.step = along(scale, point.step);
            points = std::make_shared<Series>(std::move(moved));
        }
        cover(points->front().step);
        cover(points->back().step);
        const bool isAlone = m_runs.size() == 1;
        Plot::Curve curve{isAlone ? shown(metric) : run.name + " · " + shown(metric), isAlone ? place : run.color,
                          place > 0, &run == m_runs.data(), Trace(points)};
        curve.source = shown(describeSource(*run.data, metric));
        curve.run = run.data->run.path;
        curve.metric = metric;
        if (auto smooth = smoothedBy(*points, m_options.smoothing))
            curve.smooth.emplace(std::make_shared<Series>(std::move(*smooth)));
        return curve;
    }

    const std::vector<PlottedRun>& m_runs;
    const PlotOptions& m_options;
    Plot m_plot;
    Span m_extent{HUGE_VAL, -HUGE_VAL};
    double m_unit = 1;
};

} // namespace

double along(const Series& scale, double step)
{
    if (scale.empty())
        return step;
    const Point first = scale.front();
    const Point last = scale.back();
    return interpolate(scale, step)
           + (step - std::clamp(step, first.step, last.step)) * (last.value - first.value) / (last.step - first.step);
}

std::optional<Series> scaleOf(const RunData& data, XAxis axis)
{
    if (axis == (data.run.axis == Axis::Step ? XAxis::Step : XAxis::Epoch))
        return Series();
    if (axis == XAxis::Step)
        return std::nullopt;
    auto scale = risingScale(axis == XAxis::Epoch ? data.history.epochs : data.history.times);
    if (!scale) {
        scale = risingScale(fromCheckpoints(data.run, [&](const Checkpoint& c) {
            return axis == XAxis::Epoch ? c.epoch.value_or(NAN) : std::floor(double(c.modified) / nanosPerSecond);
        }));
    }
    if (!scale)
        return scale;
    // Whole epochs that count from 0 are complete at the next number.
    const bool fromZero = data.run.epochsFromZero
                          || (scale->front().value == 0 && wholeNumber((*scale)[1].value) && scale->front().step > 0);
    double firstStep = scale->front().step;
    for (const auto& [name, series] : data.history.series)
        firstStep = std::min(firstStep, series.front().step);
    const double origin = axis == XAxis::Time ? along(*scale, firstStep) : -double(fromZero);
    for (Point& point : *scale)
        point.value -= origin;
    return scale;
}

std::optional<Series> smoothedBy(const Series& points, double strength)
{
    const double reach = 0.05 * std::pow(strength, 2) * (points.back().step - points.front().step);
    return reach > 0 ? std::optional(smoothed(points, reach)) : std::nullopt;
}

double Plot::xOf(double step) const
{
    return along(scale, step);
}

std::optional<Point> unsavedPeakOf(const Run& run)
{
    const auto extremes = run.metric ? run.extremes.find(run.metric->name) : run.extremes.end();
    if (!run.metric || extremes == run.extremes.end() || isTrainingMetric(run.metric->name))
        return std::nullopt;
    const Point peak = run.metric->direction == Direction::Min ? extremes->second.lowest : extremes->second.highest;
    const auto hasIt = [&, name = run.metric->name](const Checkpoint& checkpoint) {
        return checkpoint.metric(name) == peak.value;
    };
    return std::ranges::any_of(run.checkpoints, hasIt) ? std::nullopt : std::optional(peak);
}

std::vector<MetricGroup> groupsOf(const RunData& data)
{
    std::vector<std::string> names;
    for (const auto& [name, series] : data.history.series)
        names.push_back(name);
    return groupMetrics(names, data.run.metric ? data.run.metric->name : "");
}

Plot makePlot(const std::vector<PlottedRun>& runs, const PlotOptions& options, const Task& task)
{
    return runs.empty() ? Plot() : Builder(runs, options).build(task);
}

} // namespace cairn::app
