// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"

#include <memory>

namespace cairn::app {

struct Span {
    double low = 0;
    double high = 0;

    bool operator==(const Span&) const = default;
};

/// A curve that can be drawn at any zoom in a time that does not grow with its length.
class Trace {
public:
    /// `points` is not empty. A point's `step` is its place along the x axis.
    explicit Trace(std::shared_ptr<const Series> points);

    const Series& points() const { return *m_points; }
    /// The stretches in which it is not finite; at most a thousand.
    const std::vector<Span>& gaps() const { return m_gaps; }

    /// The points in view and one on either side. If there are many, the lowest and highest of each column stand for
    /// them, so that no spike is lost.
    Series envelope(Span view, int columns) const;
    /// Up to about `count` finite values, evenly chosen from those in view.
    std::vector<double> sample(Span view, std::size_t count) const;
    Point nearest(double x) const;
    /// The nearest point, unless the curve has ended or not begun there.
    std::optional<Point> readingAt(double x, Span view) const;

private:
    Span extremes(std::size_t first, std::size_t end) const;
    std::size_t indexAt(double x) const;

    std::shared_ptr<const Series> m_points;
    std::vector<Span> m_blocks; ///< the extremes of each run of points
    std::vector<Span> m_gaps;
};

/// An exponential average to both sides, so that it does not lag. `reach` is along x. What is not finite stays so.
Series smoothed(const Series& points, double reach);

} // namespace cairn::app
