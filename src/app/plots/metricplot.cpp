// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/metricplot.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QRegularExpression>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cairn::app {

MetricPlot::MetricPlot(QWidget* parent)
    : QWidget(parent)
    , m_canvas(
          this, [this](QPainter& painter) { paintAnnotations(painter); },
          [this](QPainter& painter) { paintHover(painter); })
{
    setAccessibleName(tr("Plot of the metrics"));
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    m_canvas.show(*m_plot, m_view);
}

std::shared_ptr<const Plot> MetricPlot::setPlot(std::shared_ptr<const Plot> plot)
{
    if (!isZoomed() || plot->run != m_plot->run || plot->axisTitle != m_plot->axisTitle)
        m_view.x = plot->whole;
    m_plot.swap(plot);
    redraw();
    return plot;
}

void MetricPlot::setMarkers(std::vector<Marker> markers)
{
    std::ranges::stable_sort(markers, {}, &Marker::symbol);
    m_markers = std::move(markers);
    const bool needsStrip = !std::ranges::all_of(m_markers, &Marker::isScored);
    if (std::exchange(m_view.hasStrip, needsStrip) != needsStrip)
        redraw();
    else if (isVisible())
        m_canvas.redrawAnnotations();
}

void MetricPlot::setHighlighted(std::set<Path> runs)
{
    m_highlighted = std::move(runs);
    if (isVisible())
        m_canvas.redrawHover();
}

QPoint MetricPlot::positionOf(const Marker& marker) const
{
    return m_canvas.frames(*m_plot).front().positionOf(marker).value_or(QPointF()).toPoint();
}

void MetricPlot::setScale(bool logarithmic, bool clipsOutliers)
{
    m_view.logarithmic = logarithmic;
    m_view.clipsOutliers = clipsOutliers;
    redraw();
}

void MetricPlot::redraw()
{
    if (isVisible()) // otherwise it is drawn when it is shown
        m_canvas.show(*m_plot, m_view);
    Q_EMIT viewChanged();
}

void MetricPlot::setRange(Span range)
{
    const Span whole = m_plot->whole;
    const double length = range.high - range.low;
    if (length < std::max(std::abs(whole.low), std::abs(whole.high)) * 1e-9)
        return;
    const double low = std::max(std::min(range.low, whole.high - length), whole.low);
    m_view.x = length >= whole.high - whole.low ? whole : Span{low, low + length};
    redraw();
}

void MetricPlot::zoom(double factor, double around)
{
    setRange({std::lerp(around, m_view.x.low, factor), std::lerp(around, m_view.x.high, factor)});
}

const Marker* MetricPlot::markerAt(QPointF position) const
{
    const Marker* nearest = nullptr;
    double reach = 12;
    for (const Frame& frame : m_canvas.frames(*m_plot)) {
        for (const Marker& marker : m_markers) {
            if (std::abs(frame.xPixel(m_plot->xOf(marker.step)) - position.x()) > reach)
                continue;
            const auto place = frame.positionOf(marker);
            if (const double distance = place ? QLineF(*place, position).length() : HUGE_VAL; distance <= reach)
                std::tie(nearest, reach) = std::pair(&marker, distance);
        }
    }
    return nearest;
}

Path MetricPlot::runAt(QPointF position) const
{
    Path nearest;
    double reach = 6;
    for (const Frame& frame : m_canvas.frames(*m_plot)) {
        if (!frame.panel || !frame.area.contains(position) || frame.panel->curves.back().isCurrent)
            continue;
        const double x = frame.xAt(position.x());
        for (const Plot::Curve& curve : frame.panel->curves) {
            const double y = frame.yPixel(interpolate((curve.smooth ? *curve.smooth : curve.raw).points(), x));
            if (const double distance = std::abs(y - position.y()); distance < reach && curve.raw.readingAt(x, frame.x))
                std::tie(nearest, reach) = std::pair(curve.run, distance);
        }
    }
    return nearest;
}

void MetricPlot::mousePressEvent(QMouseEvent* event)
{
    m_pressedAt = event->position();
    m_mouse = m_pressedAt;
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        m_drag = Drag::Undecided;
}

void MetricPlot::mouseMoveEvent(QMouseEvent* event)
{
    if (m_drag == Drag::Undecided && (event->position() - m_pressedAt).manhattanLength() > 4)
        m_drag = event->buttons() & Qt::MiddleButton || event->modifiers() & Qt::ShiftModifier ? Drag::Panning
                                                                                               : Drag::Selecting;
    if (m_drag == Drag::Panning) {
        const Frame frame = m_canvas.frames(*m_plot).front();
        const double shift =
            frame.xAt(std::exchange(m_pressedAt, event->position()).x()) - frame.xAt(event->position().x());
        setRange({m_view.x.low + shift, m_view.x.high + shift});
    }
    m_mouse = event->position();
    Q_EMIT pointedAt(m_drag == Drag::None ? runAt(*m_mouse) : Path());
    setCursor(m_drag == Drag::None && markerAt(*m_mouse) ? Qt::PointingHandCursor : Qt::ArrowCursor);
    m_canvas.redrawHover();
}

void MetricPlot::mouseReleaseEvent(QMouseEvent* event)
{
    const Drag drag = std::exchange(m_drag, Drag::None);
    if (event->button() != Qt::LeftButton || (drag != Drag::Undecided && drag != Drag::Selecting))
        return;
    std::vector<Path> hit;
    if (drag == Drag::Selecting) {
        const Frame frame = m_canvas.frames(*m_plot).front();
        const auto [low, high] = std::minmax({frame.xAt(m_pressedAt.x()), frame.xAt(event->position().x())});
        for (const Marker& marker : m_markers) {
            if (const double x = m_plot->xOf(marker.step);
                x >= std::max(low, m_view.x.low) && x <= std::min(high, m_view.x.high))
                hit.push_back(marker.checkpoint);
        }
    } else if (const Marker* marker = markerAt(event->position())) {
        hit.push_back(marker->checkpoint);
    }
    m_canvas.redrawHover();
    Q_EMIT picked(hit, event->modifiers());
}

void MetricPlot::mouseDoubleClickEvent(QMouseEvent*)
{
    resetZoom();
}

void MetricPlot::wheelEvent(QWheelEvent* event)
{
    zoom(std::pow(0.8, event->angleDelta().y() / 120.0), m_canvas.frames(*m_plot).front().xAt(event->position().x()));
}

void MetricPlot::keyPressEvent(QKeyEvent* event)
{
    const auto [low, high] = m_view.x;
    const int key = event->key();
    const double shift = (high - low) * (key == Qt::Key_Left ? -0.15 : 0.15);
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)
        zoom(key == Qt::Key_Minus ? 1.5 : 1 / 1.5, std::midpoint(low, high));
    else if (key == Qt::Key_Left || key == Qt::Key_Right)
        setRange({low + shift, high + shift});
    else if (key == Qt::Key_Home)
        resetZoom();
    else
        QWidget::keyPressEvent(event);
}

void MetricPlot::contextMenuEvent(QContextMenuEvent* event)
{
    if (const Marker* marker = markerAt(event->pos()); marker && !marker->selected)
        Q_EMIT picked({marker->checkpoint}, {});
    Q_EMIT menuRequested(event->globalPos());
}

bool MetricPlot::event(QEvent* event)
{
    const QEvent::Type type = event->type();
    if (type == QEvent::Resize)
        m_canvas.widget()->resize(size());
    if (type == QEvent::Resize || type == QEvent::Show || type == QEvent::StyleChange)
        redraw();
    if (type == QEvent::Leave && std::exchange(m_mouse, std::nullopt)) {
        Q_EMIT pointedAt({});
        m_canvas.redrawHover();
    }
    return QWidget::event(event);
}

void MetricPlot::paintAnnotations(QPainter& painter) const
{
    const std::vector<Frame> frames = m_canvas.frames(*m_plot);
    for (const Frame& frame : frames)
        drawPanel(painter, frame, m_markers);
    drawKey(painter, footOf(frames), m_markers, m_plot->peak.has_value());
}

QRectF MetricPlot::footOf(const std::vector<Frame>& frames) const
{
    return {frames.back().area.left(), height() - 16.0, frames.back().area.width(), 15};
}

QString MetricPlot::describePlace(double x) const
{
    const QString number = shown(formatNumber(m_plot->axis == XAxis::Step ? std::round(x) : x));
    const QString unit = m_plot->axisTitle.section(QRegularExpression("[ ,]"), 0, 0);
    return m_plot->axis == XAxis::Time ? number + ' ' + unit : unit + ' ' + number;
}

void MetricPlot::paintHover(QPainter& painter) const
{
    const std::vector<Frame> frames = m_canvas.frames(*m_plot);
    const QRectF all = frames.front().area | frames.back().area;
    if (m_mouse && m_drag == Drag::Selecting)
        painter.fillRect(QRectF(QPointF(m_pressedAt.x(), all.top()), QPointF(m_mouse->x(), all.bottom())).normalized()
                             & all,
                         theme::withAlpha(theme::color(Tone::Accent), 40));
    const bool isHovering = m_mouse && m_drag != Drag::Selecting && m_drag != Drag::Panning;
    const Marker* marker = isHovering ? markerAt(*m_mouse) : nullptr;
    std::optional<double> x;
    if (marker || (isHovering && all.contains(*m_mouse)))
        x = marker ? m_plot->xOf(marker->step) : frames[0].xAt(m_mouse->x());
    painter.setFont(theme::smallFont());
    for (const Frame& frame : frames) {
        if (frame.panel) {
            drawHighlight(painter, frame, m_highlighted);
            drawLegend(painter, frame, x);
        }
    }
    QString caption = m_plot->axisTitle;
    if (x) {
        drawCursor(painter, frames, *x);
        caption = describePlace(*x) + (marker ? " · " + marker->label : QString());
        painter.fillRect(footOf(frames).adjusted(0, -1, 2, 1), theme::colors().surface);
    }
    painter.setPen(x ? theme::colors().text : theme::colors().muted);
    painter.drawText(footOf(frames), Qt::AlignVCenter, caption);
}

} // namespace cairn::app
