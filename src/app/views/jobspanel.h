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

class SlurmJobs;

/// The jobs that are running, each of which can be cancelled, those of Slurm, and then the results and errors of
/// earlier ones.
class JobsPanel : public QFrame {
    Q_OBJECT

public:
    explicit JobsPanel(QWidget* parent = nullptr);
    ~JobsPanel() override;

    void attach(Session& session, SlurmJobs& slurm);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Line {
        JobId id = 0; ///< of a job that is still running
        Badge state;
        QString text;
        QString pace; ///< or the time at which it ended
        std::optional<double> share;
        Path slurmJob;
    };

    static Line lineFor(const BatchJob& job);
    /// The selected one, or with no selection the newest. Null if that is no job of Slurm's.
    const BatchJob* chosenSlurmJob() const;
    void cancelChosen();
    void updateButtons();
    void refresh();

    std::unique_ptr<Ui::JobsPanel> m_ui;
    JobRunner* m_jobs = nullptr;
    SlurmJobs* m_slurm = nullptr;
    QTimer m_timer;
    std::deque<Line> m_ended; ///< newest first
};

} // namespace cairn::app
