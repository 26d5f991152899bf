// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/sweepplots.h"

#include "app/plots/strokes.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace cairn::app {

SweepPlot::SweepPlot(QWidget* parent)
    : QWidget(parent)
{
    setMouseTracking(true);
    setMinimumSize(160, 120);
    setCursor(Qt::CrossCursor);
}

void SweepPlot::attach(Sweep& sweep)
{
    m_sweep = &sweep;
    connect(&sweep, &Sweep::highlightChanged, this, qOverload<>(&QWidget::update));
}

void SweepPlot::setAxes(SweepAxes axes)
{
    m_axes = std::move(axes);
    update();
}

void SweepPlot::setSelected(std::set<Path> runs)
{
    m_selected = std::move(runs);
    update();
}

QRectF SweepPlot::plotArea() const
{
    return QRectF(rect()).adjusted(56, 22, -26, -26);
}

double SweepPlot::yOf(double place) const
{
    return plotArea().bottom() - place * plotArea().height();
}

void SweepPlot::paintTicks(QPainter& painter, const SweepAxis& axis, double x, bool onTheRight) const
{
    double lastY = HUGE_VAL;
    for (const auto& [place, text] : axis.ticks) {
        if (yOf(place) > lastY - 13)
            continue;
        lastY = yOf(place);
        const QString label = painter.fontMetrics().elidedText(text, Qt::ElideMiddle, 50);
        const double width = painter.fontMetrics().horizontalAdvance(label);
        const QRectF box(onTheRight ? x + 5 : x - width - 7, lastY - 7, width + 2, 14);
        painter.fillRect(box, theme::withAlpha(theme::colors().surface, 210));
        painter.setPen(theme::colors().muted);
        painter.drawText(box, Qt::AlignCenter, label);
    }
}

void SweepPlot::paintRun(QPainter& painter, std::size_t run, bool isStrong) const
{
    const bool isBrushedOut = m_selected.size() > 1 && !m_selected.contains(m_axes.runs[run]);
    QColor ink = theme::rampColor(1 - double(run) / double(std::max<std::size_t>(m_axes.runs.size(), 2) - 1));
    if (!isStrong && (isBrushedOut || !m_sweep->highlighted().empty()))
        ink = theme::withAlpha(theme::colors().faint, 110);
    const QPolygonF shape = shapeOf(run);
    if (shape.size() != 1)
        return drawCurve(painter, shape, ink, isStrong ? 2.6 : 1);
    painter.setPen(QPen(isStrong ? theme::colors().text : theme::colors().surface, isStrong ? 1.5 : 1));
    painter.setBrush(ink);
    painter.drawEllipse(shape[0], isStrong ? 5.5 : 4.5, isStrong ? 5.5 : 4.5);
}

void SweepPlot::paintEvent(QPaintEvent*)
{
    constexpr std::size_t mostStrong = 12;
    constexpr std::size_t mostDrawn = 1000;
    if (m_axes.parameters.empty())
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(theme::smallFont());
    const std::set<Path>& highlighted = m_sweep->highlighted();
    const std::set<Path>& strong = highlighted.empty() && m_selected.size() <= mostStrong ? m_selected : highlighted;
    QString caption = m_axes.runs.size() > mostDrawn ? tr("the best %1 runs").arg(mostDrawn) : QString();
    for (const bool isStrong : {false, true}) {
        for (std::size_t run = std::min(m_axes.runs.size(), mostDrawn); run-- > 0;) {
            if (strong.contains(m_axes.runs[run]) == isStrong)
                paintRun(painter, run, isStrong);
            if (highlighted.contains(m_axes.runs[run]))
                caption = m_axes.labels[qsizetype(run)];
        }
    }
    paintAxes(painter);
    painter.setPen(theme::colors().text);
    painter.drawText(QRectF(0, 0, width() - 4, 16), Qt::AlignRight | Qt::AlignVCenter, caption);
    if (m_drag)
        painter.fillRect(QRectF(m_drag->p1(), m_drag->p2()).normalized().adjusted(-4, 0, 4, 0),
                         theme::withAlpha(theme::color(Tone::Accent), 45));
}

std::optional<std::size_t> SweepPlot::runAt(QPointF position) const
{
    std::optional<std::size_t> nearest;
    double reach = 9;
    for (std::size_t run = 0; run < m_axes.runs.size(); ++run) {
        if (const double distance = distanceTo(shapeOf(run), position); distance < reach)
            std::tie(nearest, reach) = std::pair(run, distance);
    }
    return nearest;
}

void SweepPlot::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton)
        m_drag = QLineF(event->position(), event->position());
}

void SweepPlot::mouseMoveEvent(QMouseEvent* event)
{
    if (m_drag) {
        m_drag->setP2(event->position());
        return update();
    }
    const auto run = runAt(event->position());
    m_sweep->highlight(run ? std::set{m_axes.runs[*run]} : std::set<Path>());
}

void SweepPlot::mouseReleaseEvent(QMouseEvent* event)
{
    const auto drag = std::exchange(m_drag, std::nullopt);
    if (!drag || m_axes.parameters.empty())
        return;
    const bool isClick = QLineF(drag->p1(), event->position()).length() < 4;
    const QRectF area = isClick ? QRectF() : QRectF(drag->p1(), event->position()).normalized().adjusted(-4, -1, 4, 1);
    const std::vector<bool> taken = brush(area, event->modifiers().testFlag(Qt::ControlModifier));
    const auto clicked = isClick ? runAt(event->position()) : std::nullopt;
    std::set<Path> runs;
    for (std::size_t run = 0; run < taken.size(); ++run) {
        if (taken[run] || run == clicked)
            runs.insert(m_axes.runs[run]);
    }
    m_sweep->highlight({});
    update();
    Q_EMIT brushed(runs);
}

void SweepPlot::leaveEvent(QEvent*)
{
    m_sweep->highlight({});
}

void ScatterPlot::setParameter(int index)
{
    m_parameter = std::size_t(std::max(index, 0));
    update();
}

double ScatterPlot::xOf(double place) const
{
    return std::lerp(plotArea().left() + 14, plotArea().right(), place);
}

QPolygonF ScatterPlot::shapeOf(std::size_t run) const
{
    const auto x = m_parameter < axes().parameters.size() ? axes().parameters[m_parameter].places[run] : std::nullopt;
    const auto y = axes().score.places[run];
    return x && y ? QPolygonF(QList{QPointF(xOf(*x), yOf(*y))}) : QPolygonF();
}

void ScatterPlot::paintAxes(QPainter& painter) const
{
    const QRectF area = plotArea().adjusted(0, -6, 8, 7);
    painter.setPen(theme::colors().border);
    painter.drawLines({QLineF(area.topLeft(), area.bottomLeft()), QLineF(area.bottomLeft(), area.bottomRight())});
    paintTicks(painter, axes().score, area.left());
    painter.drawText(QRectF(4, 0, width(), 16), Qt::AlignVCenter, axes().score.name);
    double lastX = -HUGE_VAL;
    for (const auto& [place, text] : axes().parameters[std::min(m_parameter, axes().parameters.size() - 1)].ticks) {
        if (xOf(place) < lastX + 44)
            continue;
        lastX = xOf(place);
        painter.drawText(QRectF(lastX - 35, area.bottom() + 2, 70, 16), Qt::AlignCenter,
                         painter.fontMetrics().elidedText(text, Qt::ElideMiddle, 70));
    }
}

std::vector<bool> ScatterPlot::brush(const QRectF& area, bool)
{
    std::vector<bool> taken;
    for (std::size_t run = 0; run < axes().runs.size(); ++run) {
        const QPolygonF point = shapeOf(run);
        taken.push_back(!point.isEmpty() && area.contains(point[0]));
    }
    return taken;
}

const SweepAxis& ParallelPlot::axisAt(std::size_t index) const
{
    return index < axes().parameters.size() ? axes().parameters[index] : axes().score;
}

double ParallelPlot::xOfAxis(std::size_t index) const
{
    return std::lerp(plotArea().left(), plotArea().right() - 26, double(index) / double(axes().parameters.size()));
}

QPolygonF ParallelPlot::shapeOf(std::size_t run) const
{
    constexpr double belowTheAxis = -0.05; // for a run that lacks the parameter
    QPolygonF line;
    for (std::size_t index = 0; !axes().parameters.empty() && index <= axes().parameters.size(); ++index)
        line << QPointF(xOfAxis(index), yOf(axisAt(index).places[run].value_or(belowTheAxis)));
    return line;
}

void ParallelPlot::paintAxes(QPainter& painter) const
{
    const double room = xOfAxis(1) - xOfAxis(0) - 6;
    for (std::size_t index = 0; index <= axes().parameters.size(); ++index) {
        const double x = xOfAxis(index);
        painter.setPen(theme::colors().outline);
        painter.drawLine(QLineF(x, plotArea().top(), x, plotArea().bottom()));
        paintTicks(painter, axisAt(index), x, index == axes().parameters.size());
        const QString name = painter.fontMetrics().elidedText(axisAt(index).name, Qt::ElideLeft, int(room));
        const double length = painter.fontMetrics().horizontalAdvance(name);
        painter.setPen(theme::colors().text);
        painter.drawText(QPointF(std::clamp(x - length / 2, 0.0, std::max(width() - length, 0.0)), height() - 5), name);
    }
}

std::vector<bool> ParallelPlot::brush(const QRectF& area, bool adds)
{
    const std::size_t count = axes().parameters.size();
    const double share = (area.center().x() - xOfAxis(0)) / (xOfAxis(count) - xOfAxis(0));
    const auto nearest = qsizetype(std::lround(std::clamp(share, 0.0, 1.0) * double(count)));
    if (!adds || m_brushed.size() != axes().runs.size())
        m_brushed.assign(axes().runs.size(), true);
    for (std::size_t run = 0; run < m_brushed.size(); ++run) {
        const double y = shapeOf(run)[nearest].y();
        m_brushed[run] = m_brushed[run] && !area.isNull() && y >= area.top() && y <= area.bottom();
    }
    return m_brushed;
}

} // namespace cairn::app
