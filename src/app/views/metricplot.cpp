// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/metricplot.h"

#include "app/strings.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cairn::app {
namespace {

using Marker = MetricPlot::Marker;
using Symbol = MetricPlot::Symbol;

constexpr double clickReach = 12;
constexpr double edgeInset = 10;

/// The value of the curve at `step`, between points if need be.
double curveAt(const Series& series, double step)
{
    const auto after = std::ranges::lower_bound(series, step, {}, &Point::step);
    if (after == series.end())
        return series.back().value;
    if (after == series.begin() || after->step == step)
        return after->value;
    const Point before = after[-1];
    return std::lerp(before.value, after->value, (step - before.step) / (after->step - before.step));
}

/// The range of the values, less those so far out that they would flatten the rest.
QCPRange fitValues(std::vector<double> values, bool logarithmic)
{
    if (values.empty())
        return {logarithmic ? 0.1 : 0, 1};
    std::ranges::sort(values);
    double low = values.front();
    double high = values.back();
    if (logarithmic)
        return {low / 1.2, high * 1.2};
    const double bulkLow = values[values.size() / 10];
    const double bulkHigh = values[values.size() - 1 - values.size() / 10];
    if (const double spread = bulkHigh - bulkLow; spread > 0) {
        high = high > bulkHigh + 20 * spread ? bulkHigh + spread : high;
        low = low < bulkLow - 20 * spread ? bulkLow - spread : low;
    }
    const double margin = high > low ? (high - low) * 0.08 : std::max(std::abs(high) * 0.1, 1e-6);
    return {low - margin, high + margin};
}

void drawSymbol(QPainter& painter, QPointF at, Symbol symbol)
{
    painter.setPen(QPen(theme::curveColor(0), 1.8));
    painter.setBrush(theme::surface);
    if (symbol == Symbol::Plain) {
        painter.drawEllipse(at, 4.2, 4.2);
    } else if (symbol == Symbol::Compressed) {
        painter.drawRect(QRectF(at - QPointF(3.6, 3.6), QSizeF(7.2, 7.2)));
    } else if (symbol == Symbol::Troubled) {
        for (const QPen& pen : {QPen(theme::surface, 6, Qt::SolidLine, Qt::RoundCap),
                                QPen(theme::color(Tone::Bad), 2.2, Qt::SolidLine, Qt::RoundCap)}) {
            painter.setPen(pen);
            painter.drawLines(
                {QLineF(at - QPointF(4, 4), at + QPointF(4, 4)), QLineF(at - QPointF(4, -4), at + QPointF(4, -4))});
        }
    } else {
        QPolygonF star;
        for (int corner = 0; corner < 10; ++corner) {
            const double angle = corner * std::numbers::pi / 5;
            star << at + QPointF(std::sin(angle), -std::cos(angle)) * (corner % 2 == 0 ? 9 : 4.2);
        }
        painter.setPen(QPen(theme::color(Tone::Gold), 1.2, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter.setBrush(QColor(0xf5, 0xb9, 0x2e));
        painter.drawPolygon(star);
    }
}

/// Draws with a function, above the curves.
class Overlay final : public QCPLayerable {
public:
    Overlay(QCustomPlot* plot, std::function<void(QPainter&)> paint)
        : QCPLayerable(plot, "overlay")
        , m_paint(std::move(paint))
    {
    }

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(true); }
    void draw(QCPPainter* painter) override { m_paint(*painter); }

private:
    std::function<void(QPainter&)> m_paint;
};

} // namespace

class MetricPlot::Canvas final : public QCustomPlot {
public:
    explicit Canvas(MetricPlot* owner)
        : QCustomPlot(owner)
        , m_owner(owner)
    {
        setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
        axisRect()->setRangeDrag(Qt::Horizontal);
        axisRect()->setRangeZoom(Qt::Horizontal);
        axisRect()->setMinimumMargins({40, 8, 12, 0});
        setFocusPolicy(Qt::NoFocus);
        QFont small = QApplication::font();
        small.setPointSizeF(small.pointSizeF() - 1);
        for (QCPAxis* axis : {xAxis, yAxis}) {
            axis->setBasePen(axis == xAxis ? QPen(theme::border) : QPen(Qt::NoPen));
            axis->setTickPen(Qt::NoPen);
            axis->setSubTicks(false);
            axis->setTickLabelFont(small);
            axis->setLabelFont(small);
            axis->setTickLabelColor(theme::muted);
            axis->setLabelColor(theme::muted);
            axis->setLabelPadding(2);
            axis->setNumberFormat("g");
            axis->grid()->setPen(axis == xAxis ? QPen(Qt::NoPen) : QPen(theme::sidebar));
            axis->grid()->setZeroLinePen(Qt::NoPen);
        }
        xAxis->setNumberPrecision(9);
        xAxis->ticker()->setTickCount(7);
        xAxis->ticker()->setTickStepStrategy(QCPAxisTicker::tssReadability);
        new Overlay(this, [this](QPainter& painter) { paintOverlay(painter); }); // the plot owns it
        connect(xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this] { fitVertically(); });
    }

    void setCurves(std::shared_ptr<const RunData> next, const std::vector<std::string>& metrics)
    {
        const bool zoomed = m_data && next && m_data->run.path == next->run.path && xAxis->range() != m_wholeRange;
        m_data = std::move(next);
        m_curves.clear();
        m_gaps.clear();
        clearGraphs();
        for (const std::string& metric : metrics)
            m_curves.push_back(&m_data->history.series.at(metric));
        for (std::size_t i = m_curves.size(); i-- > 0;)
            addCurve(*m_curves[i], QPen(theme::curveColor(i), i == 0 && m_curves[i]->size() < 5000 ? 2 : 1));
        xAxis->setLabel(m_data && m_data->run.axis == Axis::Epoch ? MetricPlot::tr("epoch") : MetricPlot::tr("step"));
        measureSteps();
        if (!zoomed)
            xAxis->setRange(m_wholeRange);
        fitVertically();
    }

    void setLogScale(bool logarithmic)
    {
        yAxis->setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
        yAxis->setTicker(QSharedPointer<QCPAxisTicker>(logarithmic ? new QCPAxisTickerLog : new QCPAxisTicker));
        fitVertically();
    }

    /// A marker with no finite value to sit on, or beyond the range, goes to the edge.
    QPointF positionOf(const Marker& marker) const
    {
        const QRect area = axisRect()->rect();
        const double value = m_curves.empty() ? 0 : curveAt(*m_curves[0], marker.step);
        double y = area.bottom() - edgeInset;
        if (!m_curves.empty())
            y = std::isfinite(value)
                    ? std::max(std::min(yAxis->coordToPixel(value), area.bottom() - 1.0), area.top() + edgeInset)
                    : area.top() + edgeInset;
        return {xAxis->coordToPixel(marker.step), y};
    }

    std::vector<Marker> markers;

protected:
    void mousePressEvent(QMouseEvent* event) override
    {
        m_pressedAt = event->pos();
        QCustomPlot::mousePressEvent(event);
    }

    void mouseReleaseEvent(QMouseEvent* event) override
    {
        QCustomPlot::mouseReleaseEvent(event);
        if (event->button() == Qt::LeftButton && (event->pos() - m_pressedAt).manhattanLength() <= 3) {
            const Marker* marker = markerAt(event->pos());
            Q_EMIT m_owner->markerClicked(marker ? Path(marker->checkpoint) : Path(), event->modifiers());
        }
    }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        QCustomPlot::mouseMoveEvent(event);
        const Marker* marker = markerAt(event->pos());
        setCursor(marker ? Qt::PointingHandCursor : Qt::ArrowCursor);
        setToolTip(marker ? asToolTip(marker->label) : QString());
    }

    void mouseDoubleClickEvent(QMouseEvent*) override
    {
        xAxis->setRange(m_wholeRange);
        replot(rpQueuedReplot);
    }

    void contextMenuEvent(QContextMenuEvent* event) override
    {
        if (const Marker* marker = markerAt(event->pos()); marker && !marker->selected)
            Q_EMIT m_owner->markerClicked(Path(marker->checkpoint), {});
        Q_EMIT m_owner->menuRequested(event->globalPos());
    }

private:
    void addCurve(const Series& series, const QPen& pen)
    {
        QVector<QCPGraphData> points;
        points.reserve(std::ssize(series));
        bool inGap = false;
        for (const Point point : series) {
            const bool finite = std::isfinite(point.value);
            points.append({point.step, finite ? point.value : qQNaN()});
            if (!finite && &series == m_curves[0]) {
                if (!inGap)
                    m_gaps.emplace_back(point.step, point.step);
                m_gaps.back().upper = point.step;
            }
            inGap = !finite;
        }
        QCPGraph* graph = addGraph();
        graph->data()->set(points, true);
        graph->setPen(pen);
        if (series.size() == 1)
            graph->setScatterStyle({QCPScatterStyle::ssDisc, 5});
    }

    void measureSteps()
    {
        std::vector<double> steps;
        for (const Series* curve : m_curves)
            steps.insert(steps.end(), {curve->front().step, curve->back().step});
        for (std::size_t i = 0; m_data && i < m_data->run.checkpoints.size(); ++i) {
            if (const auto step = m_data->run.checkpoints[i].step)
                steps.push_back(double(*step));
        }
        const auto [first, last] =
            steps.empty() ? std::ranges::minmax_result<double>{0, 1} : std::ranges::minmax(steps);
        const double margin = last > first ? (last - first) * 0.02 : 1;
        m_wholeRange = {first - margin, last + margin};
        xAxis->setTickLabels(!steps.empty());
        yAxis->setTicks(!m_curves.empty());
        yAxis->grid()->setVisible(!m_curves.empty());
    }

    /// From a sample of what is in view, plus its extremes, so that the cost of sorting stays small.
    void fitVertically()
    {
        const bool logarithmic = yAxis->scaleType() == QCPAxis::stLogarithmic;
        std::vector<double> values;
        for (const Series* curve : m_curves) {
            const std::span<const Point> inView(
                std::ranges::lower_bound(*curve, xAxis->range().lower, {}, &Point::step),
                std::ranges::upper_bound(*curve, xAxis->range().upper, {}, &Point::step));
            const std::size_t stride = inView.size() / 2000 + 1;
            double low = HUGE_VAL;
            double high = -HUGE_VAL;
            for (std::size_t i = 0; i < inView.size(); ++i) {
                const double value = inView[i].value;
                if (!std::isfinite(value) || (logarithmic && value <= 0))
                    continue;
                if (i % stride == 0)
                    values.push_back(value);
                low = std::min(low, value);
                high = std::max(high, value);
            }
            if (stride > 1 && low <= high)
                values.insert(values.end(), {low, high});
        }
        yAxis->setRange(fitValues(std::move(values), logarithmic));
        replot(rpQueuedReplot);
    }

    void paintOverlay(QPainter& painter) const
    {
        const QRectF area = axisRect()->rect();
        painter.setClipRect(area.adjusted(0, -edgeInset, edgeInset, edgeInset));
        painter.setFont(xAxis->labelFont());
        painter.setPen(theme::muted);
        if (m_curves.empty())
            painter.drawText(area, Qt::AlignCenter, MetricPlot::tr("No metrics were found for this run."));
        for (const QCPRange& gap : m_gaps) {
            const QRectF band(QPointF(xAxis->coordToPixel(gap.lower) - 1, area.top()),
                              QPointF(xAxis->coordToPixel(gap.upper) + 1, area.bottom()));
            QColor shade = theme::color(Tone::Bad);
            painter.setPen(shade);
            shade.setAlpha(22);
            painter.fillRect(band, shade);
            if (band.width() > 40)
                painter.drawText(band.intersected(area), Qt::AlignCenter, "NaN");
        }
        painter.setPen(QPen(theme::muted, 1, Qt::DashLine));
        for (const double step : m_data ? m_data->history.resumes : std::vector<double>()) {
            const double x = xAxis->coordToPixel(step);
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
            painter.drawText(QPointF(x + 4, area.top() + 12), MetricPlot::tr("resumed"));
        }
        for (const Marker& marker : markers) {
            const QPointF at = positionOf(marker);
            if (marker.selected) {
                painter.setPen(QPen(theme::color(Tone::Accent), 1, Qt::DotLine));
                painter.drawLine(QLineF(at, QPointF(at.x(), area.bottom())));
                painter.setPen(QPen(theme::color(Tone::Accent), 1.2));
                painter.setBrush(theme::tint(Tone::Accent));
                painter.drawEllipse(at, 11, 11);
            }
            drawSymbol(painter, at, marker.symbol);
        }
    }

    const Marker* markerAt(QPoint position) const
    {
        const Marker* nearest = nullptr;
        double reach = clickReach;
        for (const Marker& marker : markers) {
            if (const double distance = QLineF(positionOf(marker), position).length(); distance <= reach) {
                nearest = &marker;
                reach = distance;
            }
        }
        return nearest;
    }

    MetricPlot* m_owner;
    std::shared_ptr<const RunData> m_data;
    std::vector<const Series*> m_curves;
    std::vector<QCPRange> m_gaps; ///< where the first curve is not finite
    QCPRange m_wholeRange;
    QPoint m_pressedAt;
};

MetricPlot::MetricPlot(QWidget* parent)
    : QWidget(parent)
    , m_canvas(new Canvas(this))
{
    setAccessibleName(tr("Plot of the metrics"));
    m_canvas->setObjectName("plotCanvas");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_canvas);
}

void MetricPlot::setCurves(std::shared_ptr<const RunData> shownData, const std::vector<std::string>& metrics)
{
    m_canvas->setCurves(std::move(shownData), metrics);
}

void MetricPlot::setMarkers(std::vector<Marker> markers)
{
    std::ranges::stable_sort(markers, {}, &Marker::symbol);
    m_canvas->markers = std::move(markers);
    m_canvas->replot(QCustomPlot::rpQueuedReplot);
}

void MetricPlot::setLogScale(bool logarithmic)
{
    m_canvas->setLogScale(logarithmic);
}

const std::vector<Marker>& MetricPlot::markers() const
{
    return m_canvas->markers;
}

QPoint MetricPlot::positionOf(const Marker& marker) const
{
    return m_canvas->positionOf(marker).toPoint();
}

} // namespace cairn::app
