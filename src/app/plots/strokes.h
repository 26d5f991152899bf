// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QColor>
#include <QPolygonF>

class QPainter;

namespace cairn::app {

/// A point whose y is NaN breaks the line. Any thread may draw so on an image of its own.
void drawCurve(QPainter& painter, const QPolygonF& curve, const QColor& ink, double width,
               Qt::PenStyle style = Qt::SolidLine);

/// From a line whose points go from left to right.
double distanceTo(const QPolygonF& curve, QPointF position);

} // namespace cairn::app
