// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/strokes.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

/// Qt fills the outline of a wide line, which for a jagged one takes many frames. Hairlines side by side do not.
void drawStretch(QPainter& painter, const QPolygonF& stretch, const QPen& pen)
{
    constexpr qsizetype mostWidePoints = 100;
    painter.setPen(pen);
    if (stretch.size() == 1) {
        painter.setBrush(pen.color());
        painter.drawEllipse(stretch[0], 1.5, 1.5);
    } else if (stretch.size() <= mostWidePoints && pen.widthF() > 1) {
        painter.drawPolyline(stretch);
    } else {
        painter.setPen(QPen(pen.color(), 0, pen.style()));
        painter.drawPolyline(stretch);
        if (pen.widthF() > 2) {
            painter.drawPolyline(stretch.translated(0.8, 0));
            painter.drawPolyline(stretch.translated(0, 0.8));
        }
    }
}

} // namespace

void drawCurve(QPainter& painter, const QPolygonF& curve, const QColor& ink, double width, Qt::PenStyle style)
{
    const QPen pen(ink, width, style, Qt::RoundCap, Qt::RoundJoin);
    for (auto first = curve.begin(); first != curve.end();) {
        const auto gap = std::find_if(first, curve.end(), [](QPointF point) { return std::isnan(point.y()); });
        if (gap != first)
            drawStretch(painter, QList<QPointF>(first, gap), pen);
        first = gap == curve.end() ? gap : gap + 1;
    }
}

double distanceTo(const QPolygonF& curve, QPointF position)
{
    constexpr double reach = 30;
    auto point = std::lower_bound(curve.begin(), curve.end(), position.x() - reach,
                                  [](QPointF p, double x) { return p.x() < x; });
    point -= point == curve.begin() ? 0 : 1;
    double nearest = HUGE_VAL;
    for (; point != curve.end() && point->x() <= position.x() + reach; ++point) {
        const QPointF along = point + 1 == curve.end() ? QPointF() : point[1] - *point;
        const double length = QPointF::dotProduct(along, along);
        const double share =
            length > 0 ? std::clamp(QPointF::dotProduct(position - *point, along) / length, 0.0, 1.0) : 0;
        nearest = std::fmin(nearest, QLineF(share > 0 ? *point + share * along : *point, position).length());
    }
    return nearest;
}

} // namespace cairn::app
