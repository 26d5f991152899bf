// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/samplegrid.h"
#include "app/models/samplestore.h"

#include <QTableView>

class QLabel;
class QPlainTextEdit;

namespace cairn::app {

inline bool isPlayed(const Sample& sample)
{
    return sample.kind == SampleKind::Audio || sample.kind == SampleKind::Video;
}

/// Thumbnails of checkpoints against tags.
class SampleTable : public QTableView {
    Q_OBJECT

public:
    SampleTable(SampleModel& model, SampleStore& store);

    void setCellSize(int side);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    SampleModel& m_model;
};

/// How far the images of the viewer are enlarged, and about which point. They share it, so that they stay aligned.
struct ImageZoom {
    double factor = 1;
    QPointF centre{0.5, 0.5};
};

/// One sample at full size. The wheel zooms an image, and dragging pans it.
class SamplePane : public QWidget {
    Q_OBJECT

public:
    SamplePane(SampleStore& store, ImageZoom& zoom, const char* name);

    /// `sample` is null where there is none.
    void showSample(const Sample* sample, const QString& caption);

Q_SIGNALS:
    void zoomed();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    void refresh();
    QRect stage() const;
    QRectF imageArea() const;
    void moveCentre(QPointF centre);

    SampleStore& m_store;
    ImageZoom& m_zoom;
    std::optional<Sample> m_sample;
    std::optional<DecodedSample> m_decoded;
    QPlainTextEdit* m_text;
    QPointF m_grabbedAt;
};

} // namespace cairn::app
