// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/chart.h"

#include <QImage>
#include <QPolygonF>

class QPainter;

namespace cairn::app {

/// A chart with its lines drawn, which is done on a worker. Its places are in the pixels of `size`.
struct ChartPicture {
    /// `inks` has a colour for each subject.
    ChartPicture(Chart numbers, std::shared_ptr<const ChartBoard> owner, const std::vector<QColor>& inks, QSize area,
                 double density);

    QPointF placeOf(Point point) const;
    double xAt(double pixel) const;
    /// An index into the chart's lines.
    std::optional<std::size_t> lineAt(QPointF position) const;

    Chart chart;
    std::shared_ptr<const ChartBoard> board;
    QSize size;
    std::vector<QPolygonF> outlines; ///< for each line
    QImage image;
};

/// Tells the tags of one chart apart.
Qt::PenStyle styleOfTag(std::size_t tag);

/// The part of a chart's card that its lines take.
QRect plotAreaOf(const QRect& card);
/// Draws the axes and the lines, with those of the highlighted runs in front. `picture` is null until it has been made.
void paintChart(QPainter& painter, const QRect& card, const ChartPicture* picture, const std::set<Path>& highlighted);
void paintChartTitle(QPainter& painter, const QRect& card, const ChartTags& tags);

} // namespace cairn::app
