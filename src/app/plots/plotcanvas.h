// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/plots/annotations.h"

#include <QWidget>

#include <functional>

namespace cairn::app {

/// Draws the axes and curves of a Plot as stacked panels, and lets its owner draw over them. It takes no input.
/// It keeps QCustomPlot's header, which is slow to compile, in one file.
class PlotCanvas {
public:
    using Painter = std::function<void(QPainter&)>;

    struct View {
        Span x{0, 1};
        bool logarithmic = false;
        bool clipsOutliers = true;
        bool hasStrip = false; ///< for the checkpoints that have no score
    };

    /// `annotate` is part of the picture. `hover` is for what follows the mouse, and can be redrawn alone.
    PlotCanvas(QWidget* parent, Painter annotate, Painter hover);

    QWidget* widget() const;
    /// Each panel's y range is fitted to what is in view.
    void show(const Plot& plot, const View& view);
    void redrawAnnotations();
    void redrawHover();
    /// As they were last drawn. There is at least one.
    std::vector<Frame> frames(const Plot& plot) const;

    /// At twice the size of the widget.
    QImage toImage() const;
    bool savePdf(const QString& file) const;

private:
    class Widget;
    Widget* m_widget; ///< its parent owns it
};

} // namespace cairn::app
