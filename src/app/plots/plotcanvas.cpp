// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/plotcanvas.h"

#include "app/theme.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

constexpr int footHeight = 16; // for the title of the axis, and the key
constexpr int stripHeight = 20;

/// Draws with a function.
class Overlay final : public QCPLayerable {
public:
    Overlay(QCustomPlot* plot, const QString& layer, PlotCanvas::Painter paint)
        : QCPLayerable(plot, layer)
        , m_paint(std::move(paint))
    {
    }

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override
    {
        painter->setRenderHint(QPainter::Antialiasing);
    }
    void draw(QCPPainter* painter) override { m_paint(*painter); }

private:
    PlotCanvas::Painter m_paint;
};

/// The range of what is in view. Clipping leaves out what lies so far from the bulk that it would flatten the rest.
class RangeFitter {
public:
    explicit RangeFitter(const PlotCanvas::View& view)
        : m_view(view)
    {
    }

    void add(const Trace& trace, const Series& outline)
    {
        for (const Point point : outline) {
            if (isDrawable(point.value) && point.step >= m_view.x.low && point.step <= m_view.x.high)
                m_all = {std::min(m_all.low, point.value), std::max(m_all.high, point.value)};
        }
        // Zoomed in between two points, the line between them is all that there is.
        for (const double edge : {m_view.x.low, m_view.x.high}) {
            if (const double value = interpolate(trace.points(), edge); isDrawable(value))
                m_all = {std::min(m_all.low, value), std::max(m_all.high, value)};
        }
        std::vector<double> values = m_view.clipsOutliers ? trace.sample(m_view.x, 500) : std::vector<double>();
        std::ranges::sort(values);
        if (!values.empty())
            m_bulk = {std::min(m_bulk.low, values[values.size() / 10]),
                      std::max(m_bulk.high, values[values.size() - 1 - values.size() / 10])};
    }

    bool isDrawable(double value) const { return std::abs(value) < 1e200 && (!m_view.logarithmic || value > 0); }

    QCPRange range() const
    {
        auto [low, high] = m_all;
        if (low > high)
            return {0.1, 1};
        if (const double factor = high > low ? std::pow(high / low, 0.1) : 1.1; m_view.logarithmic)
            return {low / factor, high * factor};
        if (const double spread = m_bulk.high - m_bulk.low; spread > 0) {
            high = high > m_bulk.high + 8 * spread ? m_bulk.high + spread : high;
            low = low < m_bulk.low - 8 * spread ? m_bulk.low - spread : low;
        }
        const double margin = high > low ? (high - low) * 0.1 : std::max(std::abs(high) * 0.1, 1e-6);
        return {low - margin, high + margin};
    }

private:
    const PlotCanvas::View& m_view;
    Span m_all{HUGE_VAL, -HUGE_VAL};
    Span m_bulk{HUGE_VAL, -HUGE_VAL};
};

/// Within one or two powers of ten, the powers alone would leave the axis bare.
QSharedPointer<QCPAxisTicker> tickerFor(const QCPRange& range, bool logarithmic, int count)
{
    QSharedPointer<QCPAxisTicker> ticker(logarithmic && range.upper > 30 * range.lower ? new QCPAxisTickerLog
                                                                                       : new QCPAxisTicker);
    ticker->setTickCount(std::max(count, 2));
    ticker->setTickStepStrategy(QCPAxisTicker::tssReadability);
    return ticker;
}

void styleAxis(QCPAxis* axis)
{
    const bool isX = axis->orientation() == Qt::Horizontal;
    axis->setBasePen(isX ? QPen(theme::colors().border) : QPen(Qt::NoPen));
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->setTickLabelFont(theme::smallFont());
    axis->setTickLabelColor(theme::colors().muted);
    axis->setNumberFormat("g");
    axis->setNumberPrecision(isX ? 10 : 5);
    axis->grid()->setPen(isX ? QPen(Qt::NoPen) : QPen(theme::colors().sidebar));
    axis->grid()->setZeroLinePen(Qt::NoPen);
    axis->grid()->setLayer("grid");
    axis->setLayer("axes");
}

} // namespace

class PlotCanvas::Widget final : public QCustomPlot {
public:
    explicit Widget(QWidget* parent)
        : QCustomPlot(parent)
        , m_margins(new QCPMarginGroup(this))
    {
        setAttribute(Qt::WA_TransparentForMouseEvents);
        setFocusPolicy(Qt::NoFocus);
        setPlottingHint(QCP::phFastPolylines);
        addLayer("annotations", layer("overlay"), limBelow);
        layer("annotations")->setMode(QCPLayer::lmBuffered);
        plotLayout()->clear();
        plotLayout()->setRowSpacing(0);
    }

    void present(const Plot& plot, const View& view)
    {
        clearGraphs();
        plotLayout()->setMargins({0, 0, 0, footHeight + (view.hasStrip ? stripHeight : 0)});
        const int panels = std::max(int(plot.panels.size()), 1);
        if (axisRectCount() != panels)
            stack(panels);
        setBackground(theme::colors().surface);
        for (int i = 0; i < panels; ++i) {
            QCPAxis* x = axisRect(i)->axis(QCPAxis::atBottom);
            QCPAxis* y = axisRect(i)->axis(QCPAxis::atLeft);
            styleAxis(x);
            styleAxis(y);
            x->setRange(view.x.low, view.x.high);
            x->setTicker(tickerFor(x->range(), false,
                                   plot.axis == XAxis::Time ? width() / 110
                                                            : int(std::min(width() / 110.0, x->range().size()))));
            x->setTickLabels(i == panels - 1 && !plot.run.empty());
            y->setTicks(!plot.panels.empty());
            y->grid()->setVisible(!plot.panels.empty());
            if (!plot.panels.empty())
                fill(x, y, plot.panels[i], view, height() / panels / 48);
        }
        replot(rpQueuedReplot);
    }

protected:
    QSize minimumSizeHint() const override { return {}; }

private:
    void stack(int panels)
    {
        plotLayout()->clear();
        for (int i = 0; i < panels; ++i) {
            auto* panel = new QCPAxisRect(this);
            panel->setMinimumSize(20, 10);
            panel->setMinimumMargins({54, 22, 12, 2});
            panel->setMarginGroup(QCP::msLeft | QCP::msRight, m_margins);
            plotLayout()->addElement(i, 0, panel);
        }
    }

    void fill(QCPAxis* x, QCPAxis* y, const Plot::Panel& panel, const View& view, int ticks)
    {
        RangeFitter fitter(view);
        std::vector<std::pair<QCPGraph*, Series>> drawn;
        const auto add = [&](const Trace& trace, const Plot::Curve& curve, int alpha, double weight) {
            // A smoothed line is wide, and so costly to draw, but it needs fewer points.
            // The faint one behind it needs fewer too.
            int coarseness = curve.smooth ? 2 : 1;
            if (curve.smooth && &trace != &curve.raw)
                coarseness += int(panel.curves.size());
            Series outline = trace.envelope(view.x, std::max(width() / coarseness, 1));
            fitter.add(trace, outline);
            // Wide or smooth lines through thousands of points would take longer than a frame to draw.
            const bool isDense = outline.size() > 400 && (!curve.smooth || &trace == &curve.raw);
            QCPGraph* graph = addGraph(x, y);
            graph->setAdaptiveSampling(false);
            graph->setAntialiased(!isDense);
            graph->setPen(QPen(theme::withAlpha(theme::curveColor(curve.color), alpha), isDense ? 0 : weight,
                               Qt::SolidLine, Qt::RoundCap));
            if (trace.points().size() == 1)
                graph->setScatterStyle({QCPScatterStyle::ssDisc, 5});
            drawn.emplace_back(graph, std::move(outline));
        };
        for (const bool isSmooth : {false, true}) {
            for (std::size_t i = panel.curves.size(); i-- > 0;) {
                const Plot::Curve& curve = panel.curves[i];
                if (curve.smooth && !isSmooth)
                    add(curve.raw, curve, 50, 1);
                else if (curve.smooth.has_value() == isSmooth)
                    add(curve.smooth ? *curve.smooth : curve.raw, curve, curve.isSecondary ? 170 : 255,
                        curve.isSecondary ? 1 : 1.9);
            }
        }
        const QCPRange range = fitter.range();
        y->setScaleType(view.logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
        y->setRange(range);
        y->setTicker(tickerFor(range, view.logarithmic, ticks));
        for (const auto& [graph, outline] : drawn) {
            QVector<QCPGraphData> points;
            for (const Point point : outline) {
                // Far beyond the edge, a point would overflow the rasterizer.
                const double reach = 50 * range.size();
                points.append({point.step, fitter.isDrawable(point.value)
                                               ? std::clamp(point.value, range.lower - reach, range.upper + reach)
                                               : qQNaN()});
            }
            graph->data()->set(points, true);
        }
    }

    QCPMarginGroup* m_margins;
};

PlotCanvas::PlotCanvas(QWidget* parent, Painter annotate, Painter hover)
    : m_widget(new Widget(parent))
{
    new Overlay(m_widget, "annotations", std::move(annotate)); // the widget owns them
    new Overlay(m_widget, "overlay", std::move(hover));
}

QWidget* PlotCanvas::widget() const
{
    return m_widget;
}

void PlotCanvas::show(const Plot& plot, const View& view)
{
    m_widget->present(plot, view);
}

void PlotCanvas::redrawAnnotations()
{
    m_widget->layer("annotations")->replot();
}

void PlotCanvas::redrawHover()
{
    m_widget->layer("overlay")->replot();
}

std::vector<Frame> PlotCanvas::frames(const Plot& plot) const
{
    std::vector<Frame> all;
    for (const QCPAxisRect* rect : m_widget->axisRects()) {
        const QCPRange x = rect->axis(QCPAxis::atBottom)->range();
        const QCPAxis* y = rect->axis(QCPAxis::atLeft);
        all.push_back({&plot,
                       all.size() < plot.panels.size() ? &plot.panels[all.size()] : nullptr,
                       rect->rect(),
                       {x.lower, x.upper},
                       {y->range().lower, y->range().upper},
                       y->scaleType() == QCPAxis::stLogarithmic,
                       m_widget->height() - footHeight - stripHeight / 2.0});
    }
    return all;
}

QImage PlotCanvas::toImage() const
{
    return m_widget->toPixmap(0, 0, 2).toImage();
}

bool PlotCanvas::savePdf(const QString& file) const
{
    return m_widget->savePdf(file, 0, 0, QCP::epNoCosmetic, "Cairn");
}

} // namespace cairn::app
