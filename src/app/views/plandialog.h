// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/plan.h"
#include "app/jobs/jobrunner.h"

#include <QDialog>
#include <QTimer>

class QCheckBox;

namespace Ui {
class PlanDialog;
}

namespace cairn::app {

/// What the user has agreed to beyond the plan's own options.
struct Consent {
    bool permanent = false;
    std::set<Why> overrides;
};

/// Shows a plan before anything changes. Its button accepts exactly the plan on show.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Runs on a worker, so it holds values only.
    using Planner = std::function<Result<Plan>(const Consent&, Task&)>;

    /// `verb` labels the button. Paths are shown from `base`.
    PlanDialog(JobRunner& jobs, const QString& title, const QString& verb, Path base, QWidget* parent);
    ~PlanDialog() override;

    /// Above the plan.
    void addOptions(QWidget* options);
    /// A tall form beside the plan, and a picture of its effect above it.
    void addRules(QWidget* form, QWidget* preview);
    void setScope(const QString& title, Path base);
    /// Withdraws the plan on show, and makes a new one.
    void replan(Planner planner);

    /// For a plan that is only the first of many: it can be agreed to even if it is empty, and is not made permanent
    /// here.
    void setStanding() { m_isStanding = true; }
    /// Adds a button that acts on the selected items of the plan.
    void addItemAction(const QString& text, const std::function<void(const std::vector<PlanItem>&)>& act);

Q_SIGNALS:
    void planned(const cairn::Plan& plan);
    void approved(const cairn::Plan& plan);

private:
    void showPlan(Result<Plan> plan);
    void showProgress();
    void showNotes(const Result<Plan>& plan);
    void showConsents();
    void startPlanning();

    std::unique_ptr<Ui::PlanDialog> m_ui;
    JobRunner& m_jobs;
    LatestJob m_job;
    QString m_verb;
    Path m_base;
    QTimer m_progressTimer;
    Planner m_planner;
    Plan m_plan;
    std::map<Why, QCheckBox*> m_overrides;
    bool m_isStanding = false;
};

} // namespace cairn::app
