// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/rowsmodel.h"
#include "app/session.h"

#include <QFrame>
#include <QTime>

#include <deque>

namespace Ui {
class JobsPanel;
}

namespace cairn::app {

/// The jobs that are running, each of which can be cancelled, and then the results and errors of earlier ones.
class JobsPanel : public QFrame {
    Q_OBJECT

public:
    explicit JobsPanel(QWidget* parent = nullptr);
    ~JobsPanel() override;

    void attach(Session& session);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Line {
        JobId id = 0; ///< of a job that is still running
        Badge state;
        QString text;
        QString pace; ///< or the time at which it ended
        std::optional<double> share;
    };

    void refresh();

    std::unique_ptr<Ui::JobsPanel> m_ui;
    JobRunner* m_jobs = nullptr;
    QTimer m_timer;
    std::deque<Line> m_ended; ///< newest first
};

} // namespace cairn::app
