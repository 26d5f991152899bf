// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"

#include <QWidget>

namespace cairn::app {

/// The values of one tensor, or of two laid over each other.
class HistogramView : public QWidget {
    Q_OBJECT

public:
    explicit HistogramView(QWidget* parent = nullptr);

    /// `labels` name the tensors if there are several.
    void setDistribution(Distribution distribution, const QStringList& labels = {});
    /// Shows this in place of a histogram.
    void setMessage(const QString& message);
    const Distribution& distribution() const { return m_distribution; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Distribution m_distribution;
    QStringList m_labels;
    QString m_message;
};

/// "min −1.2 · max 0.9 · mean 0.01 · norm 12"
QString describe(const Statistics& statistics);

} // namespace cairn::app
