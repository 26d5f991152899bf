// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/plot.h"

#include <QRectF>

class QPainter;

namespace cairn::app {

// What is drawn over and around the curves of a plot.

enum class Symbol { Plain, Compressed, Pinned, Latest, Best, Troubled }; ///< a later one is drawn on top

struct Marker {
    Path checkpoint;
    double step = 0;
    Symbol symbol = Symbol::Plain;
    bool selected = false;
    bool doomed = false; ///< the plan on show would remove it
    QString label;
};

/// One panel as it is on screen.
struct Frame {
    const Plot* plot = nullptr;
    const Plot::Panel* panel = nullptr; ///< null for a run with no metrics
    QRectF area;
    Span x;
    Span y;
    bool logarithmic = false;

    double xPixel(double value) const;
    double xAt(double pixel) const;
    double yPixel(double value) const;
    /// A marker with no finite value to sit on, or beyond the range, goes to the edge.
    QPointF positionOf(const Marker& marker) const;
};

/// Its legend, its stretches of NaN, its resumes and its markers.
void drawPanel(QPainter& painter, const Frame& frame, const std::vector<Marker>& markers);
/// Explains the symbols that are in use, ending at the right of `area`.
void drawKey(QPainter& painter, const QRectF& area, const std::vector<Marker>& markers);
/// One line through all the panels, and the value of each curve there. The box stays inside `bounds`.
void drawCursor(QPainter& painter, const std::vector<Frame>& frames, QPointF at, const QString& heading,
                const QRectF& bounds);

} // namespace cairn::app
