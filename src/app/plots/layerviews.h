// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/comparison.h"

#include <QWidget>

namespace cairn::app {

/// A chart with a row for each layer, named at its left. If there are more layers than room, neighbours share a row,
/// which shows the greatest change among them.
class LayerView : public QWidget {
    Q_OBJECT

public:
    using QWidget::QWidget;

    /// What it says while it has no layers.
    void setMessage(const QString& message);
    virtual std::size_t layerCount() const = 0;

protected:
    struct Band {
        QRectF area;
        std::size_t first; ///< the layers that share it
        std::size_t end;
    };

    virtual const std::string& layerName(std::size_t layer) const = 0;
    virtual int footHeight() const { return 0; }
    virtual void paintBands(QPainter& painter, const std::vector<Band>& bands) const = 0;
    virtual QString describe(const Band& band, QPointF position) const = 0;

    std::optional<Band> bandAt(QPointF position) const;
    QString nameOf(const Band& band) const;
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;

private:
    std::vector<Band> bands() const;

    QString m_message;
};

/// A bar for each layer's relative change between two checkpoints.
class LayerChart : public LayerView {
    Q_OBJECT

public:
    using LayerView::LayerView;

    void setLayers(std::vector<LayerChange> layers);
    std::size_t layerCount() const override { return m_layers.size(); }

Q_SIGNALS:
    void layerClicked(const std::string& layer);

protected:
    const std::string& layerName(std::size_t layer) const override { return m_layers[layer].layer; }
    void paintBands(QPainter& painter, const std::vector<Band>& bands) const override;
    QString describe(const Band& band, QPointF position) const override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    const LayerChange& greatestIn(const Band& band) const;

    std::vector<LayerChange> m_layers;
};

/// Layer against step, coloured by how far each layer moved since the checkpoint before.
class HeatMap : public LayerView {
    Q_OBJECT

public:
    using LayerView::LayerView;

    void setDrift(Drift drift);
    std::size_t layerCount() const override { return m_drift.layers.size(); }

Q_SIGNALS:
    void intervalClicked(const cairn::Path& from, const cairn::Path& to);

protected:
    const std::string& layerName(std::size_t layer) const override { return m_drift.layers[layer]; }
    int footHeight() const override { return 46; }
    void paintBands(QPainter& painter, const std::vector<Band>& bands) const override;
    QString describe(const Band& band, QPointF position) const override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    const Drift::Interval& intervalAt(const Band& band, QPointF position) const;
    QColor colorOf(std::optional<double> change) const;
    void paintScale(QPainter& painter, QPointF at) const;

    Drift m_drift;
    double m_least = 1; ///< of the changes that are finite and above 0
    double m_most = 1;
};

} // namespace cairn::app
