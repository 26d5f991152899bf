// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/chartpicture.h"

#include "app/plots/strokes.h"
#include "app/strings.h"

#include <QPainter>

#include <array>
#include <cmath>

namespace cairn::app {
namespace {

QPolygonF outlineOf(const ChartPicture& picture, const Trace& trace)
{
    QPolygonF outline;
    for (const Point point : trace.envelope(picture.chart.x, std::max(picture.size.width() / 2, 1)))
        outline << picture.placeOf(point);
    return outline;
}

void drawBand(QPainter& painter, const ChartPicture& picture, const ChartLine& line, const QColor& ink)
{
    QPolygonF band;
    for (std::size_t i = 0; i < line.lowest.size(); ++i) {
        const QPointF low = picture.placeOf(line.lowest[i]);
        const QPointF high = picture.placeOf(line.highest[i]);
        if (!std::isnan(low.y()) && !std::isnan(high.y())) {
            band.prepend(low);
            band.append(high);
        }
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::withAlpha(ink, 40));
    painter.drawPolygon(band);
}

/// A cross on the top edge, where a line stops being finite.
void drawGaps(QPainter& painter, const ChartPicture& picture, const ChartLine& line, const QColor& ink)
{
    painter.setPen(QPen(ink, 1.6));
    double last = -HUGE_VAL;
    for (const Span gap : line.values.gaps()) {
        const double x = picture.placeOf({gap.low, 1}).x();
        if (x > last + 10)
            painter.drawLines({QLineF(x - 3, 1, x + 3, 7), QLineF(x - 3, 7, x + 3, 1)});
        last = x > last + 10 ? x : last;
    }
}

void paintChartAxes(QPainter& painter, const QRect& area, const ChartPicture& picture)
{
    const Chart& chart = picture.chart;
    const double stretchX = double(area.width()) / picture.size.width();
    const double stretchY = double(area.height()) / picture.size.height();
    for (const double tick : ticksIn(chart.y, area.height() / 32, chart.logarithmic)) {
        const int y = area.top() + int(picture.placeOf({0, tick}).y() * stretchY);
        painter.fillRect(area.left(), y, area.width(), 1, theme::colors().sidebar);
        painter.drawText(QRect(area.left() - 52, y - 8, 47, 16), Qt::AlignRight | Qt::AlignVCenter, tickLabel(tick));
    }
    for (const double tick : ticksIn(chart.x, area.width() / 70, false)) {
        const int x = area.left() + int(picture.placeOf({tick, 1}).x() * stretchX);
        painter.drawText(QRect(x - 35, area.bottom() + 3, 70, 16), Qt::AlignCenter, tickLabel(tick));
    }
    painter.fillRect(area.left(), area.bottom() + 1, area.width(), 1, theme::colors().border);
}

} // namespace

ChartPicture::ChartPicture(Chart numbers, std::shared_ptr<const ChartBoard> owner, const std::vector<QColor>& inks,
                           QSize area, double density)
    : chart(std::move(numbers))
    , board(std::move(owner))
    , size(area.expandedTo({1, 1}))
    , outlines(chart.lines.size())
    , image(size * density, QImage::Format_ARGB32_Premultiplied)
{
    constexpr std::size_t mostWideLines = 30;
    image.setDevicePixelRatio(density);
    image.fill(Qt::transparent);
    QPainter painter(&image);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const ChartLine& line : chart.lines) {
        drawBand(painter, *this, line, inks[line.subject]);
        if (line.smooth && line.lowest.empty())
            drawCurve(painter, outlineOf(*this, line.values), theme::withAlpha(inks[line.subject], 35), 1);
    }
    for (std::size_t i = chart.lines.size(); i-- > 0;) { // the best on top
        const ChartLine& line = chart.lines[i];
        outlines[i] = outlineOf(*this, line.smooth ? *line.smooth : line.values);
        drawCurve(painter, outlines[i], inks[line.subject], chart.lines.size() > mostWideLines ? 1 : 1.5,
                  styleOfTag(line.tag));
        drawGaps(painter, *this, line, inks[line.subject]);
    }
}

QPointF ChartPicture::placeOf(Point point) const
{
    constexpr double reach = 20; // far beyond the edge, a point would overflow the rasterizer
    const auto [low, high] = chart.y;
    const double share =
        chart.logarithmic ? std::log(point.value / low) / std::log(high / low) : (point.value - low) / (high - low);
    const double x = std::clamp((point.step - chart.x.low) / (chart.x.high - chart.x.low), -reach, reach);
    return {x * size.width(), std::isfinite(share) ? (1 - std::clamp(share, -reach, reach)) * size.height() : NAN};
}

double ChartPicture::xAt(double pixel) const
{
    return std::lerp(chart.x.low, chart.x.high, pixel / size.width());
}

std::optional<std::size_t> ChartPicture::lineAt(QPointF position) const
{
    std::optional<std::size_t> nearest;
    double reach = 10;
    for (std::size_t i = 0; i < outlines.size(); ++i) {
        if (const double distance = distanceTo(outlines[i], position); distance < reach)
            std::tie(nearest, reach) = std::pair(i, distance);
    }
    return nearest;
}

Qt::PenStyle styleOfTag(std::size_t tag)
{
    constexpr std::array styles{Qt::SolidLine, Qt::DashLine, Qt::DotLine, Qt::DashDotLine};
    return styles.at(tag % styles.size());
}

QRect plotAreaOf(const QRect& card)
{
    return card.adjusted(54, 32, -16, -26);
}

void paintChart(QPainter& painter, const QRect& card, const ChartPicture* picture, const std::set<Path>& highlighted)
{
    const QRect area = plotAreaOf(card);
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().muted);
    if (!picture || picture->chart.lines.empty())
        return painter.drawText(card, Qt::AlignCenter, picture ? QObject::tr("Nothing to draw along this axis") : "…");
    paintChartAxes(painter, area, *picture);
    std::vector<std::size_t> inFront;
    for (std::size_t i = 0; !highlighted.empty() && i < picture->outlines.size(); ++i) {
        const std::vector<Path>& runs = picture->board->subjects[picture->chart.lines[i].subject].shownRuns;
        if (std::ranges::any_of(runs, [&](const Path& run) { return highlighted.contains(run); }))
            inFront.push_back(i);
    }
    painter.save();
    painter.setOpacity(inFront.empty() ? 1 : 0.3);
    painter.drawImage(area, picture->image);
    painter.setOpacity(1);
    painter.setClipRect(area);
    painter.translate(area.topLeft());
    for (const std::size_t i : inFront) {
        const ChartLine& line = picture->chart.lines[i];
        drawCurve(painter, picture->outlines[i], picture->board->subjects[line.subject].ink.color(), 2.4,
                  styleOfTag(line.tag));
    }
    painter.restore();
}

void paintChartTitle(QPainter& painter, const QRect& card, const ChartTags& tags)
{
    QFont font = theme::smallFont();
    font.setWeight(QFont::DemiBold);
    painter.setFont(font);
    const int swatch = tags.size() > 1 ? 24 : 0;
    const int room = (card.width() - 70) / std::max(int(tags.size()), 1) - swatch;
    int left = card.left() + 12;
    for (std::size_t i = 0; i < tags.size(); ++i) {
        const QString name = painter.fontMetrics().elidedText(shown(tags[i]), Qt::ElideMiddle, room);
        painter.setPen(QPen(theme::colors().text, 1.5, styleOfTag(i)));
        if (swatch > 0)
            painter.drawLine(left, card.top() + 16, left + swatch - 5, card.top() + 16);
        painter.drawText(QRect(left + swatch, card.top() + 6, room + 2, 20), Qt::AlignVCenter, name);
        left += swatch + painter.fontMetrics().horizontalAdvance(name) + 8;
    }
}

} // namespace cairn::app
