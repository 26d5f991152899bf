// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QWidget>

namespace Ui {
class DriftPanel;
}

namespace cairn::app {

/// The heat map of the current run. It reads every checkpoint, so it waits to be asked.
class DriftPanel : public QWidget {
    Q_OBJECT

public:
    explicit DriftPanel(QWidget* parent = nullptr);
    ~DriftPanel() override;

    void attach(Session& session);

Q_SIGNALS:
    void comparisonRequested(const cairn::Path& a, const cairn::Path& b);

private:
    void followRun();
    void measure();
    void present(Result<Drift> drift);

    std::unique_ptr<Ui::DriftPanel> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    Path m_run;
};

} // namespace cairn::app
