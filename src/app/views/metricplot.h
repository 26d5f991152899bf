// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/theme.h"
#include "catalog/run.h"

#include <QWidget>

namespace cairn::app {

/// Curves with a marker for each checkpoint. The wheel zooms along the steps, dragging pans, a double click resets.
class MetricPlot : public QWidget {
    Q_OBJECT

public:
    enum class Symbol { Plain, Compressed, Troubled, Best }; ///< a later one is drawn on top

    struct Marker {
        Path checkpoint;
        double step = 0;
        Symbol symbol = Symbol::Plain;
        bool selected = false;
        QString label;
    };

    explicit MetricPlot(QWidget* parent = nullptr);

    /// Markers sit on the first of `metrics`. The zoom is kept if the run is the same.
    void setCurves(std::shared_ptr<const RunData> data, const std::vector<std::string>& metrics);
    void setMarkers(std::vector<Marker> markers);
    void setLogScale(bool logarithmic);

    const std::vector<Marker>& markers() const;
    /// In this widget's coordinates.
    QPoint positionOf(const Marker& marker) const;

Q_SIGNALS:
    /// The path is empty for a click beside every marker.
    void markerClicked(const cairn::Path& checkpoint, Qt::KeyboardModifiers modifiers);
    void menuRequested(const QPoint& globalPosition);

private:
    class Canvas; // keeps QCustomPlot's header, which is slow to compile, in one file
    Canvas* m_canvas;
};

} // namespace cairn::app
