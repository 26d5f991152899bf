// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QFrame>

#include <memory>

class QMenu;

namespace Ui {
class PlotCard;
}

namespace cairn::app {

class RunPlot;
class Session;

/// The plot of a run with its controls: which metrics, which axis, smoothing and scale.
class PlotCard : public QFrame {
    Q_OBJECT

public:
    explicit PlotCard(QWidget* parent = nullptr);
    ~PlotCard() override;

    void attach(Session& session);
    RunPlot& plot() const;

private:
    void showState();
    void fillMetricMenu();
    void toggleGroup(const std::string& group);

    std::unique_ptr<Ui::PlotCard> m_ui;
    Session* m_session = nullptr;
    QMenu* m_metricMenu;
};

} // namespace cairn::app
