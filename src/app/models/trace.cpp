// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/trace.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn::app {
namespace {

constexpr std::size_t blockSize = 64;
constexpr std::size_t mostGaps = 1000;
constexpr Span nothing{HUGE_VAL, -HUGE_VAL};

void include(Span& span, Span other)
{
    span = {std::min(span.low, other.low), std::max(span.high, other.high)};
}

} // namespace

Trace::Trace(std::shared_ptr<const Series> points)
    : m_points(std::move(points))
    , m_blocks(m_points->size() / blockSize + 1, nothing)
{
    bool inGap = false;
    for (std::size_t i = 0; i < m_points->size(); ++i) {
        const auto [x, value] = (*m_points)[i];
        if (std::isfinite(value))
            include(m_blocks[i / blockSize], {value, value});
        else if (!inGap && m_gaps.size() < mostGaps)
            m_gaps.push_back({x, x});
        else
            m_gaps.back().high = x;
        inGap = !std::isfinite(value);
    }
}

std::size_t Trace::indexAt(double x) const
{
    return std::ranges::lower_bound(*m_points, x, {}, &Point::step) - m_points->begin();
}

Span Trace::extremes(std::size_t first, std::size_t end) const
{
    Span span = nothing;
    while (first < end) {
        if (first % blockSize == 0 && first + blockSize <= end) {
            include(span, m_blocks[first / blockSize]);
            first += blockSize;
        } else if (const double value = (*m_points)[first++].value; std::isfinite(value)) {
            include(span, {value, value});
        }
    }
    return span;
}

Series Trace::envelope(Span view, int columns) const
{
    const Series& all = *m_points;
    std::size_t first = indexAt(view.low);
    const std::size_t end = indexAt(view.high);
    if (end - first <= 2 * std::size_t(columns))
        return {all.begin() + std::ptrdiff_t(first - (first > 0 ? 1 : 0)),
                all.begin() + std::ptrdiff_t(std::min(end + 1, all.size()))};
    Series outline;
    for (int column = 1; column <= columns; ++column) {
        const std::size_t next = indexAt(std::lerp(view.low, view.high, double(column) / columns));
        if (const Span span = extremes(first, next); span.low <= span.high) {
            // Entering each column at its nearer end halves the ink.
            const bool falls = !outline.empty() && outline.back().value > std::midpoint(span.low, span.high);
            outline.insert(outline.end(), {{all[first].step, falls ? span.high : span.low},
                                           {all[next - 1].step, falls ? span.low : span.high}});
        } else if (next > first) {
            outline.push_back({all[first].step, NAN});
        }
        first = next;
    }
    return outline;
}

std::vector<double> Trace::sample(Span view, std::size_t count) const
{
    const std::size_t first = indexAt(view.low);
    const std::size_t end = indexAt(view.high);
    std::vector<double> values;
    for (std::size_t i = first; i < end; i += (end - first) / count + 1) {
        if (std::isfinite((*m_points)[i].value))
            values.push_back((*m_points)[i].value);
    }
    return values;
}

Point Trace::nearest(double x) const
{
    const std::size_t after = std::min(indexAt(x), m_points->size() - 1);
    const Point later = (*m_points)[after];
    const Point earlier = (*m_points)[after - (after > 0 ? 1 : 0)];
    return x - earlier.step < later.step - x ? earlier : later;
}

std::optional<Point> Trace::readingAt(double x, Span view) const
{
    const double slack = (view.high - view.low) * 0.03;
    const bool reachesIt = x >= m_points->front().step - slack && x <= m_points->back().step + slack;
    return reachesIt ? std::optional(nearest(x)) : std::nullopt;
}

Series smoothed(const Series& points, double reach)
{
    struct Sum {
        double values = 0;
        double weights = 0;
    };
    const auto fade = [&](Sum sum, std::size_t later) {
        const double kept =
            later == 0 || later == points.size() ? 0 : std::exp((points[later - 1].step - points[later].step) / reach);
        return Sum{sum.values * kept, sum.weights * kept};
    };
    const auto add = [](Sum sum, double value) {
        return std::isfinite(value) ? Sum{sum.values + value, sum.weights + 1} : sum;
    };
    std::vector<Sum> upTo(points.size());
    for (std::size_t i = 0; i < points.size(); ++i)
        upTo[i] = add(fade(i > 0 ? upTo[i - 1] : Sum(), i), points[i].value);
    Series result = points;
    Sum after;
    for (std::size_t i = points.size(); i-- > 0;) {
        after = fade(after, i + 1);
        if (std::isfinite(points[i].value))
            result[i].value = (upTo[i].values + after.values) / (upTo[i].weights + after.weights);
        after = add(after, points[i].value);
    }
    return result;
}

} // namespace cairn::app
