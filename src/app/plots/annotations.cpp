// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/annotations.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QPainter>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

namespace cairn::app {
namespace {

constexpr double edgeInset = 6;

QPolygonF starAt(QPointF at, double radius)
{
    QPolygonF star;
    for (int corner = 0; corner < 10; ++corner) {
        const double angle = corner * std::numbers::pi / 5;
        star << at + QPointF(std::sin(angle), -std::cos(angle)) * radius * (corner % 2 == 0 ? 1 : 0.47);
    }
    return star;
}

void drawSymbol(QPainter& painter, QPointF at, Symbol symbol, const QColor& ink, double size = 4.2)
{
    painter.setPen(QPen(ink, 1.6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(theme::colors().surface);
    switch (symbol) {
    case Symbol::Plain:
        return painter.drawEllipse(at, size * 0.9, size * 0.9);
    case Symbol::Compressed:
        return painter.drawRect(QRectF(at - QPointF(size, size) * 0.85, QSizeF(size, size) * 1.7));
    case Symbol::Pinned:
        painter.setPen(QPen(theme::colors().surface, 1));
        painter.setBrush(theme::color(Tone::Good));
        size *= 1.6;
        return painter.drawPolygon(
            QPolygonF{at + QPointF(0, -size), at + QPointF(size, 0), at + QPointF(0, size), at + QPointF(-size, 0)});
    case Symbol::Latest:
        painter.setBrush(ink);
        return painter.drawPolygon(
            QPolygonF{at + QPointF(-size * 0.8, -size), at + QPointF(size * 1.1, 0), at + QPointF(-size * 0.8, size)});
    case Symbol::Best:
        painter.setPen(QPen(QColor(0x8a5a00), 1.1, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter.setBrush(QColor(0xf5b92e));
        return painter.drawPolygon(starAt(at, size * 2.1));
    case Symbol::Troubled:
        break;
    }
    for (const QPen& pen : {QPen(theme::colors().surface, 6, Qt::SolidLine, Qt::RoundCap),
                            QPen(theme::color(Tone::Bad), 2.2, Qt::SolidLine, Qt::RoundCap)}) {
        painter.setPen(pen);
        painter.drawLines({QLineF(at - QPointF(size, size), at + QPointF(size, size)),
                           QLineF(at - QPointF(size, -size), at + QPointF(size, -size))});
    }
}

void drawDoomed(QPainter& painter, QPointF at)
{
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::color(Tone::Bad));
    painter.drawEllipse(at, 5.2, 5.2);
    painter.setPen(QPen(theme::colors().surface, 1.6));
    painter.drawLine(at - QPointF(2.4, 0), at + QPointF(2.4, 0));
}

void drawSwatch(QPainter& painter, QPointF left, const Plot::Curve& curve)
{
    painter.setPen(QPen(theme::withAlpha(theme::curveColor(curve.color), curve.isSecondary ? 170 : 255),
                        curve.isSecondary ? 1.4 : 2.6, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(left, left + QPointF(11, 0));
}

/// Those of the current run, in the order of its curves.
void drawSources(QPainter& painter, const std::vector<Plot::Curve>& curves, const QRectF& room)
{
    constexpr double leastWidth = 70;
    QStringList sources;
    for (const Plot::Curve& curve : curves) {
        if (curve.isCurrent && !sources.contains(curve.source))
            sources << curve.source;
    }
    if (sources.isEmpty() || room.width() < leastWidth)
        return;
    const QString text = QObject::tr("from %1").arg(sources.join(", "));
    painter.setPen(theme::colors().muted);
    painter.drawText(room, Qt::AlignVCenter | Qt::AlignRight,
                     painter.fontMetrics().elidedText(text, Qt::ElideMiddle, int(std::min(room.width(), 320.0))));
}

void drawLegend(QPainter& painter, const Frame& frame)
{
    const double middle = frame.area.top() - 12;
    const std::vector<Plot::Curve>& curves = frame.panel->curves;
    double left = frame.area.left() + 2;
    for (std::size_t i = 0; i < curves.size(); ++i) {
        const double room = frame.area.right() - left - (i + 1 < curves.size() ? 60 : 0);
        const QString label =
            painter.fontMetrics().elidedText(curves[i].label, Qt::ElideMiddle, int(frame.area.width() / 2));
        const double width = painter.fontMetrics().horizontalAdvance(label) + 16;
        painter.setPen(width <= room ? theme::colors().text : theme::colors().muted);
        if (width > room)
            return painter.drawText(QRectF(left, middle - 8, 80, 16), Qt::AlignVCenter,
                                    QObject::tr("+%1 more").arg(curves.size() - i));
        painter.drawText(QRectF(left + 16, middle - 8, width, 16), Qt::AlignVCenter, label);
        drawSwatch(painter, {left, middle}, curves[i]);
        left += width + 14;
    }
    drawSources(painter, curves, QRectF(QPointF(left + 10, middle - 8), QPointF(frame.area.right(), middle + 8)));
}

void drawEvents(QPainter& painter, const Frame& frame)
{
    const QRectF& area = frame.area;
    double shadedTo = -HUGE_VAL;
    for (const Span gap : frame.panel ? frame.panel->curves[0].raw.gaps() : std::vector<Span>()) {
        const QRectF band = QRectF(QPointF(std::max(frame.xPixel(gap.low) - 1, shadedTo), area.top()),
                                   QPointF(frame.xPixel(gap.high) + 1, area.bottom()))
                            & area;
        if (band.isEmpty())
            continue;
        shadedTo = band.right();
        painter.fillRect(band, theme::withAlpha(theme::color(Tone::Bad), band.width() > 4 ? 28 : 110));
        painter.setPen(theme::color(Tone::Bad));
        if (band.width() > 36)
            painter.drawText(band, Qt::AlignCenter, "NaN");
    }
    painter.setPen(QPen(theme::colors().muted, 1, Qt::DashLine));
    double last = -HUGE_VAL;
    for (const double resume : frame.plot->resumes) {
        const double x = frame.xPixel(resume);
        if (x < area.left() || x > area.right() || x < last + 3)
            continue;
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
        if (x > last + 60 && frame.panel == frame.plot->panels.data())
            painter.drawText(QPointF(x + 4, area.top() + 11), QObject::tr("resumed"));
        last = x;
    }
}

/// Plain markers that would only cover each other are left out.
void drawMarkers(QPainter& painter, const Frame& frame, const std::vector<Marker>& markers)
{
    const QColor ink = theme::curveColor(frame.panel ? frame.panel->curves[0].color : 0);
    std::set<std::tuple<int, Symbol, bool, bool>> drawn;
    for (const Marker& marker : markers) {
        const double x = frame.xPixel(frame.plot->xOf(marker.step));
        if (x < frame.area.left() || x > frame.area.right()
            || !drawn.emplace(int(x / 6), marker.symbol, marker.selected, marker.doomed).second)
            continue;
        const QPointF at = frame.positionOf(marker);
        if (marker.selected) {
            painter.setPen(QPen(theme::color(Tone::Accent), 1.2));
            painter.setBrush(theme::tint(Tone::Accent));
            painter.drawEllipse(at, 10.5, 10.5);
        }
        if (marker.doomed)
            drawDoomed(painter, at);
        else
            drawSymbol(painter, at, marker.symbol, ink);
    }
}

struct Reading {
    const Plot::Curve* curve;
    Point point;
};

/// Highest first, as the curves lie. A curve that has ended or not begun has none.
std::vector<Reading> readingsAt(const Frame& frame, double x)
{
    std::vector<Reading> readings;
    const double slack = (frame.x.high - frame.x.low) * 0.03;
    for (std::size_t i = 0; frame.panel && i < frame.panel->curves.size(); ++i) {
        const Plot::Curve& curve = frame.panel->curves[i];
        if (x >= curve.raw.points().front().step - slack && x <= curve.raw.points().back().step + slack)
            readings.push_back({&curve, curve.raw.nearest(x)});
    }
    std::ranges::stable_sort(readings, std::greater(),
                             [](const Reading& r) { return std::isnan(r.point.value) ? HUGE_VAL : r.point.value; });
    return readings;
}

} // namespace

double Frame::xPixel(double value) const
{
    return area.left() + area.width() * std::clamp((value - x.low) / (x.high - x.low), -10.0, 10.0);
}

double Frame::xAt(double pixel) const
{
    return std::lerp(x.low, x.high, (pixel - area.left()) / area.width());
}

double Frame::yPixel(double value) const
{
    const double share = logarithmic ? std::log(std::max(value, 0.0) / y.low) / std::log(y.high / y.low)
                                     : (value - y.low) / (y.high - y.low);
    return std::max(area.bottom()
                        - area.height() * std::clamp(std::isfinite(value) && !std::isnan(share) ? share : 1, 0.0, 1.0),
                    area.top() + edgeInset);
}

QPointF Frame::positionOf(const Marker& marker) const
{
    const double at = plot->xOf(marker.step);
    return {xPixel(at), panel ? yPixel(interpolate(panel->curves[0].raw.points(), at)) : area.bottom() - 2 * edgeInset};
}

void drawPanel(QPainter& painter, const Frame& frame, const std::vector<Marker>& markers)
{
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().muted);
    if (frame.panel)
        drawLegend(painter, frame);
    else if (!frame.plot->run.empty())
        painter.drawText(
            frame.area, Qt::AlignCenter,
            QObject::tr(
                "No metrics were found. Cairn reads CSV, JSON lines, TensorBoard, W&B, MLflow and printed logs."));
    drawEvents(painter, frame);
    drawMarkers(painter, frame, markers);
}

void drawKey(QPainter& painter, const QRectF& area, const std::vector<Marker>& markers)
{
    constexpr std::array names{"", "compressed", "pinned", "latest", "best", "troubled"}; // in the order of Symbol
    std::set<Symbol> used;
    for (const Marker& marker : markers) {
        if (marker.doomed || marker.symbol != Symbol::Plain)
            used.insert(marker.doomed ? Symbol::Plain : marker.symbol);
    }
    double right = area.right();
    for (const Symbol symbol : used) {
        const QString name =
            symbol == Symbol::Plain ? QObject::tr("would go") : QObject::tr(names.at(std::size_t(symbol)));
        const double width = painter.fontMetrics().horizontalAdvance(name);
        painter.setPen(theme::colors().muted);
        painter.drawText(QRectF(right - width, area.top(), width + 2, area.height()), Qt::AlignVCenter, name);
        const QPointF at(right - width - 10, area.center().y());
        if (symbol == Symbol::Plain)
            drawDoomed(painter, at);
        else
            drawSymbol(painter, at, symbol, theme::colors().muted, 3);
        right -= width + 28;
    }
}

void drawCursor(QPainter& painter, const std::vector<Frame>& frames, QPointF at, const QString& heading,
                const QRectF& bounds)
{
    constexpr double lineHeight = 16;
    painter.setFont(theme::smallFont());
    painter.setPen(QPen(theme::colors().faint, 1));
    painter.drawLine(QLineF(at.x(), frames.front().area.top(), at.x(), frames.back().area.bottom()));
    std::vector<Reading> lines;
    for (const Frame& frame : frames) {
        for (const Reading& reading : readingsAt(frame, frame.xAt(at.x()))) {
            painter.setPen(QPen(theme::colors().surface, 1));
            painter.setBrush(theme::curveColor(reading.curve->color));
            painter.drawEllipse(QPointF(frame.xPixel(reading.point.step), frame.yPixel(reading.point.value)), 3, 3);
            lines.push_back(reading);
        }
    }
    lines.resize(std::min(lines.size(), std::size_t(std::max(bounds.height() / lineHeight - 2, 0.0))));

    const QFontMetrics metrics = painter.fontMetrics();
    int width = metrics.horizontalAdvance(heading);
    for (const Reading& line : lines)
        width = std::max(width, metrics.horizontalAdvance(line.curve->label) + 84);
    QRectF box(0, 0, std::min<double>(width, bounds.width() / 2) + 16, lineHeight * double(lines.size() + 1) + 10);
    box.moveTo(at.x() + 16 + box.width() < bounds.right() ? at.x() + 16 : at.x() - 16 - box.width(),
               std::max(std::min(at.y() + 8, bounds.bottom() - box.height() - 1), bounds.top() + 1));
    painter.setPen(theme::colors().outline);
    painter.setBrush(theme::withAlpha(theme::colors().surface, 240));
    painter.drawRoundedRect(box, 6, 6);
    QRectF row(box.left() + 8, box.top() + 5, box.width() - 16, lineHeight);
    painter.setPen(theme::colors().muted);
    painter.drawText(row, Qt::AlignVCenter, metrics.elidedText(heading, Qt::ElideMiddle, int(row.width()) + 1));
    for (const Reading& line : lines) {
        row.translate(0, lineHeight);
        drawSwatch(painter, {row.left() + 1, row.center().y()}, *line.curve);
        painter.setPen(theme::colors().text);
        painter.drawText(row.adjusted(17, 0, 0, 0), Qt::AlignVCenter,
                         metrics.elidedText(line.curve->label, Qt::ElideMiddle, int(row.width()) - 80));
        painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, shown(formatNumber(line.point.value)));
    }
}

} // namespace cairn::app
