// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/plan.h"
#include "app/jobs/jobrunner.h"

#include <QDialog>
#include <QTimer>

namespace Ui {
class PlanDialog;
}

namespace cairn::app {

/// Shows a plan before anything changes. Its button accepts exactly the plan on show.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Runs on a worker, so it holds values only.
    using Planner = std::function<Result<Plan>(Task&)>;

    /// `verb` labels the button. Paths are shown from `base`.
    PlanDialog(JobRunner& jobs, const QString& title, const QString& verb, Path base, QWidget* parent);
    ~PlanDialog() override;

    void addOptions(QWidget* options);
    void setScope(const QString& title, Path base);
    /// Withdraws the plan on show, and makes a new one.
    void replan(Planner planner);

Q_SIGNALS:
    void approved(const cairn::Plan& plan);

private:
    void showPlan(Result<Plan> plan);
    void showProgress();

    std::unique_ptr<Ui::PlanDialog> m_ui;
    JobRunner& m_jobs;
    LatestJob m_job;
    QString m_verb;
    Path m_base;
    QTimer m_progressTimer;
    Plan m_plan;
};

} // namespace cairn::app
