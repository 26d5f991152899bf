// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/plot.h"

#include <QRectF>

class QPainter;

namespace cairn::app {

// What is drawn over and around the curves of a plot.

enum class Symbol { Plain, Archived, Compressed, Pinned, Latest, Best, Troubled }; ///< a later one is drawn on top

struct Marker {
    Path checkpoint;
    double step = 0;
    Symbol symbol = Symbol::Plain;
    bool selected = false;
    bool doomed = false; ///< the plan on show would remove, shrink or archive it
    QString label;
    std::vector<std::optional<double>> scores; ///< its own, in each panel

    /// If not, it sits on the strip under the axis.
    bool isScored() const { return !scores.empty() && scores[0]; }
};

/// One panel as it is on screen.
struct Frame {
    const Plot* plot = nullptr;
    const Plot::Panel* panel = nullptr; ///< null for a run with no metrics
    QRectF area;
    Span x;
    Span y;
    bool logarithmic = false;
    double strip = 0; ///< the y of the strip under the axis

    double xPixel(double value) const;
    double xAt(double pixel) const;
    double yPixel(double value) const;
    /// A marker beyond the range goes to the edge. One with no score here has a place only for the first panel: the
    /// strip.
    std::optional<QPointF> positionOf(const Marker& marker) const;
};

/// Its stretches of NaN, its resumes and its markers.
void drawPanel(QPainter& painter, const Frame& frame, const std::vector<Marker>& markers);
/// Explains the symbols that are in use, ending at the right of `area`.
void drawKey(QPainter& painter, const QRectF& area, const std::vector<Marker>& markers, bool hasPeak);
/// Above the panel. With an `x`, it is also the read-out, and gives the value of each curve there.
void drawLegend(QPainter& painter, const Frame& frame, std::optional<double> x);
/// One line through all the panels, with a dot on each curve.
void drawCursor(QPainter& painter, const std::vector<Frame>& frames, double x);
/// Draws the curves of these runs again, in front.
void drawHighlight(QPainter& painter, const Frame& frame, const std::set<Path>& runs);

} // namespace cairn::app
