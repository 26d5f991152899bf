// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/annotations.h"

#include "app/plots/strokes.h"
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
    case Symbol::Archived:
        painter.setPen(QPen(theme::colors().surface, 1));
        painter.setBrush(theme::colors().muted);
        return painter.drawEllipse(at, size * 0.85, size * 0.85);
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

QString whyEmpty(const Plot& plot)
{
    if (!plot.isRead)
        return QObject::tr("The curves have not been read yet.");
    return QObject::tr(
        "No metrics were found. Cairn reads CSV, JSON lines, TensorBoard, W&B, MLflow and printed logs.");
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
    std::set<std::tuple<int, Symbol, bool, bool, bool>> drawn;
    for (const Marker& marker : markers) {
        const double x = frame.xPixel(frame.plot->xOf(marker.step));
        const auto place = frame.positionOf(marker);
        if (!place || x < frame.area.left() || x > frame.area.right()
            || !drawn.emplace(int(x / 6), marker.symbol, marker.selected, marker.doomed, marker.isScored()).second)
            continue;
        const QPointF at = *place;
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

void drawOpenStar(QPainter& painter, QPointF at)
{
    painter.setPen(QPen(theme::color(Tone::Gold), 1.1, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(theme::colors().surface);
    painter.drawPolygon(starAt(at, 6.5));
}

void drawPeak(QPainter& painter, const Frame& frame, Point peak)
{
    const QPointF at(frame.xPixel(peak.step), frame.yPixel(peak.value));
    if (frame.area.contains(at))
        drawOpenStar(painter, at);
}

void drawStrip(QPainter& painter, const Frame& frame)
{
    painter.fillRect(QRectF(frame.area.left(), frame.strip - 7, frame.area.width(), 14), theme::colors().sidebar);
    painter.setPen(theme::colors().muted);
    painter.drawText(QRectF(0, frame.strip - 7, frame.area.left() - 3, 14), Qt::AlignRight | Qt::AlignVCenter,
                     QObject::tr("no score"));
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

std::optional<QPointF> Frame::positionOf(const Marker& marker) const
{
    const std::size_t index = panel ? std::size_t(panel - plot->panels.data()) : 0;
    const double at = xPixel(plot->xOf(marker.step));
    if (const auto score = index < marker.scores.size() ? marker.scores[index] : std::nullopt)
        return QPointF(at, yPixel(*score));
    return index == 0 ? std::optional(QPointF(at, strip)) : std::nullopt;
}

void drawPanel(QPainter& painter, const Frame& frame, const std::vector<Marker>& markers)
{
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().muted);
    if (!frame.panel && !frame.plot->run.empty())
        painter.drawText(frame.area, Qt::AlignCenter, whyEmpty(*frame.plot));
    drawEvents(painter, frame);
    const bool isFirst = !frame.panel || frame.panel == frame.plot->panels.data();
    if (isFirst && !std::ranges::all_of(markers, &Marker::isScored))
        drawStrip(painter, frame);
    if (isFirst && frame.plot->peak)
        drawPeak(painter, frame, *frame.plot->peak);
    drawMarkers(painter, frame, markers);
}

void drawKey(QPainter& painter, const QRectF& area, const std::vector<Marker>& markers, bool hasPeak)
{
    constexpr std::array names{"",       "archived", "compressed", "pinned",
                               "latest", "best",     "troubled"}; // in the order of Symbol
    std::set<Symbol> used;
    for (const Marker& marker : markers) {
        if (marker.doomed || marker.symbol != Symbol::Plain)
            used.insert(marker.doomed ? Symbol::Plain : marker.symbol);
    }
    double right = area.right();
    for (const Symbol symbol : used) {
        const QString name =
            symbol == Symbol::Plain ? QObject::tr("not kept") : QObject::tr(names.at(std::size_t(symbol)));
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
    if (hasPeak) {
        painter.setPen(theme::colors().muted);
        QRectF text;
        painter.drawText(QRectF(area.topLeft(), QPointF(right, area.bottom())), Qt::AlignRight | Qt::AlignVCenter,
                         QObject::tr("the curve's best"), &text);
        drawOpenStar(painter, {text.left() - 10, area.center().y()});
    }
}

void drawLegend(QPainter& painter, const Frame& frame, std::optional<double> x)
{
    constexpr int leastLabel = 50;
    const double middle = frame.area.top() - 12;
    const std::vector<Plot::Curve>& curves = frame.panel->curves;
    const QFontMetrics metrics = painter.fontMetrics();
    const int valueWidth = x ? metrics.horizontalAdvance(" 0.00000") : 0;
    const int labelWidth = std::max(int(frame.area.width()) / int(curves.size()) - valueWidth - 32, leastLabel);
    double left = frame.area.left() + 2;
    for (std::size_t i = 0; i < curves.size(); ++i) {
        const QString more = QObject::tr("+%1 more, in Charts").arg(curves.size() - i);
        const QString label = metrics.elidedText(curves[i].label, Qt::ElideMiddle, labelWidth);
        const double width = metrics.horizontalAdvance(label) + valueWidth + 16;
        const bool mayOverflow = labelWidth == leastLabel && i + 1 < curves.size();
        const bool fits = left + width + (mayOverflow ? metrics.horizontalAdvance(more) + 14 : 0) <= frame.area.right();
        painter.setPen(fits ? theme::colors().text : theme::colors().muted);
        if (!fits)
            return painter.drawText(QRectF(left, middle - 8, 200, 16), Qt::AlignVCenter, more);
        const auto reading = x ? curves[i].raw.readingAt(*x, frame.x) : std::nullopt;
        const QString value = reading ? shown(formatNumber(reading->value)) : "–";
        painter.drawText(QRectF(left + 16, middle - 8, width + 14, 16), Qt::AlignVCenter,
                         x ? label + ' ' + value : label);
        drawSwatch(painter, {left, middle}, curves[i]);
        left += width + 14;
    }
    drawSources(painter, curves, QRectF(QPointF(left + 10, middle - 8), QPointF(frame.area.right(), middle + 8)));
}

void drawCursor(QPainter& painter, const std::vector<Frame>& frames, double x)
{
    const double pixel = frames[0].xPixel(x);
    painter.setPen(QPen(theme::colors().faint, 1));
    painter.drawLine(QLineF(pixel, frames.front().area.top(), pixel, frames.back().area.bottom()));
    painter.setPen(QPen(theme::colors().surface, 1));
    for (const Frame& frame : frames) {
        for (std::size_t i = 0; frame.panel && i < frame.panel->curves.size(); ++i) {
            const Plot::Curve& curve = frame.panel->curves[i];
            painter.setBrush(theme::curveColor(curve.color));
            if (const auto reading = curve.raw.readingAt(x, frame.x))
                painter.drawEllipse(QPointF(frame.xPixel(reading->step), frame.yPixel(reading->value)), 3, 3);
        }
    }
}

void drawHighlight(QPainter& painter, const Frame& frame, const std::set<Path>& runs)
{
    const std::vector<Plot::Curve>& curves = frame.panel->curves;
    const auto isHighlighted = [&](const Plot::Curve& curve) { return runs.contains(curve.run); };
    if (std::ranges::none_of(curves, isHighlighted) || std::ranges::all_of(curves, isHighlighted))
        return;
    painter.save();
    painter.setClipRect(frame.area);
    painter.fillRect(frame.area, theme::withAlpha(theme::colors().surface, 170));
    for (const Plot::Curve& curve : curves) {
        if (!isHighlighted(curve))
            continue;
        QPolygonF outline;
        for (const Point point :
             (curve.smooth ? *curve.smooth : curve.raw).envelope(frame.x, int(frame.area.width()) / 2 + 1))
            outline << QPointF(frame.xPixel(point.step), std::isfinite(point.value) ? frame.yPixel(point.value) : NAN);
        drawCurve(painter, outline, theme::curveColor(curve.color), curve.isSecondary ? 1 : 2.4);
    }
    painter.restore();
}

} // namespace cairn::app
