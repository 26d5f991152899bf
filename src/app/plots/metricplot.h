// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/plots/plotcanvas.h"

namespace cairn::app {

/// Stacked curves with one x axis, one cursor, and a marker for each checkpoint.
///
/// Dragging selects a range, and with Shift or the middle button pans. The wheel zooms, and a double click resets.
/// The keys are + and -, the arrows, and Home.
class MetricPlot : public QWidget {
    Q_OBJECT

public:
    explicit MetricPlot(QWidget* parent = nullptr);

    /// The zoom is kept if the run and the axis are the same. Returns the plot that it had, which may be slow to free.
    std::shared_ptr<const Plot> setPlot(std::shared_ptr<const Plot> plot);
    const Plot& plot() const { return *m_plot; }
    void setMarkers(std::vector<Marker> markers);
    const std::vector<Marker>& markers() const { return m_markers; }
    /// In the first panel, or on the strip.
    QPoint positionOf(const Marker& marker) const;

    void setHighlighted(std::set<Path> runs);
    void setScale(bool logarithmic, bool clipsOutliers);
    Span range() const { return m_view.x; }
    bool isZoomed() const { return m_view.x != m_plot->whole; }
    void resetZoom() { setRange(m_plot->whole); }
    const PlotCanvas& canvas() const { return m_canvas; }

Q_SIGNALS:
    /// By a click, which may have hit nothing, or by dragging over them.
    void picked(const std::vector<cairn::Path>& checkpoints, Qt::KeyboardModifiers modifiers);
    void menuRequested(const QPoint& globalPosition);
    void viewChanged();
    /// The run whose curve the mouse is on, if there are several; otherwise an empty path.
    void pointedAt(const cairn::Path& run);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    bool event(QEvent* event) override;

private:
    enum class Drag { None, Undecided, Selecting, Panning };

    void redraw();
    void setRange(Span range);
    void zoom(double factor, double around);
    Path runAt(QPointF position) const;
    const Marker* markerAt(QPointF position) const;
    void paintAnnotations(QPainter& painter) const;
    void paintHover(QPainter& painter) const;
    QRectF footOf(const std::vector<Frame>& frames) const;
    QString describePlace(double x) const;

    std::shared_ptr<const Plot> m_plot = std::make_shared<Plot>();
    std::vector<Marker> m_markers;
    std::set<Path> m_highlighted;
    PlotCanvas::View m_view;
    PlotCanvas m_canvas;
    Drag m_drag = Drag::None;
    QPointF m_pressedAt;
    std::optional<QPointF> m_mouse;
};

} // namespace cairn::app
