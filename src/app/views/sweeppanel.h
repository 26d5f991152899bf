// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/plots/sweepplots.h"

#include <QTimer>

class QComboBox;

namespace cairn::app {

/// The scatter plot and the parallel coordinates under the leaderboard. It hides itself while they would show nothing.
class SweepPanel : public QWidget {
    Q_OBJECT

public:
    explicit SweepPanel(QWidget* parent = nullptr);

    void attach(Sweep& sweep);
    void setAxes(const SweepAxes& axes);
    void setSelected(const std::set<Path>& runs);

Q_SIGNALS:
    void brushed(const std::set<cairn::Path>& runs);

private:
    void showAxes();

    ScatterPlot* m_scatter;
    ParallelPlot* m_parallel;
    QComboBox* m_parameter;
    SweepAxes m_axes;
    QTimer m_lull;
    QString m_chosen; ///< by the user
};

} // namespace cairn::app
