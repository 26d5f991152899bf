// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/sweepaxes.h"

#include <QWidget>

namespace cairn::app {

/// Sets the parameters of runs against their score. Dragging brushes runs, a click picks one, and hovering highlights
/// it.
class SweepPlot : public QWidget {
    Q_OBJECT

public:
    explicit SweepPlot(QWidget* parent = nullptr);

    void attach(Sweep& sweep);
    void setAxes(SweepAxes axes);
    const SweepAxes& axes() const { return m_axes; }
    void setSelected(std::set<Path> runs);

    /// Where a run is drawn: a point, or a line.
    virtual QPolygonF shapeOf(std::size_t run) const = 0;

Q_SIGNALS:
    void brushed(const std::set<cairn::Path>& runs);

protected:
    virtual void paintAxes(QPainter& painter) const = 0;
    /// The runs that a drag over `area` takes. An empty area is a click.
    virtual std::vector<bool> brush(const QRectF& area, bool adds) = 0;

    QRectF plotArea() const;
    double yOf(double place) const;
    void paintTicks(QPainter& painter, const SweepAxis& axis, double x, bool onTheRight = false) const;

    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    std::optional<std::size_t> runAt(QPointF position) const;
    void paintRun(QPainter& painter, std::size_t run, bool isStrong) const;

    Sweep* m_sweep = nullptr;
    SweepAxes m_axes;
    std::set<Path> m_selected;
    std::optional<QLineF> m_drag;
};

/// One parameter against the score.
class ScatterPlot final : public SweepPlot {
    Q_OBJECT

public:
    using SweepPlot::SweepPlot;

    void setParameter(int index);
    QPolygonF shapeOf(std::size_t run) const override;

protected:
    void paintAxes(QPainter& painter) const override;
    std::vector<bool> brush(const QRectF& area, bool adds) override;

private:
    double xOf(double place) const;

    std::size_t m_parameter = 0;
};

/// A line for each run, through an axis for each parameter and to its score. With Ctrl, brushes on several axes
/// combine.
class ParallelPlot final : public SweepPlot {
    Q_OBJECT

public:
    using SweepPlot::SweepPlot;

    QPolygonF shapeOf(std::size_t run) const override;

protected:
    void paintAxes(QPainter& painter) const override;
    std::vector<bool> brush(const QRectF& area, bool adds) override;

private:
    const SweepAxis& axisAt(std::size_t index) const;
    double xOfAxis(std::size_t index) const;

    std::vector<bool> m_brushed;
};

} // namespace cairn::app
