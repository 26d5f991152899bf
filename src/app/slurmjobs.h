// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <vector>

class QWidget;

namespace cairn::app {

/// Submits work to Slurm on the folder's machine, and follows the user's jobs for that folder, whoever submitted them.
class SlurmJobs : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    SlurmJobs(Session& session, QWidget* window);

    /// Newest first.
    const std::vector<BatchJob>& jobs() const { return m_jobs; }

    // These three first show what they would submit.
    void offer(JobWork work);
    /// The job may change only what `plan` does.
    void offerPlan(PlanRequest request, const Preview& plan);
    void offerRetry(const BatchJob& job);
    void cancel(const BatchJob& job);

    void look();

Q_SIGNALS:
    void changed();
    void submitted();

private:
    void adopt(std::vector<BatchJob> jobs);
    void announceSubmission(const BatchJob& job);
    void announceEnd(const BatchJob& job);

    Session& m_session;
    QWidget* m_window;
    LatestJob m_look;
    QTimer m_timer;
    std::chrono::steady_clock::time_point m_nextQuestion; ///< to Slurm itself
    std::vector<BatchJob> m_jobs;
};

} // namespace cairn::app
