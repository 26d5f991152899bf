// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/preview.h"
#include "api/values/scope.h"
#include "app/session.h"

#include <QDialog>
#include <QTimer>

class QCheckBox;

namespace Ui {
class PlanDialog;
}

namespace cairn::app {

class PlanTree;

/// What the user has agreed to beyond the plan's own options.
struct Consent {
    bool permanent = false;
    std::set<Why> overrides;
    Scope scope; ///< what is ticked
};

/// Shows a plan before anything changes. Its button accepts exactly the plan on show.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// The change as the dialog's options now describe it.
    using Describer = std::function<Result<Change>(const Consent&)>;

    /// `verb` labels the button. Paths are shown from `base`.
    PlanDialog(Session& session, const QString& title, const QString& verb, Path base, QWidget* parent);
    ~PlanDialog() override;

    /// Above the plan.
    void addOptions(QWidget* options);
    /// A tall form beside the plan, and a picture of its effect above it.
    void addRules(QWidget* form, QWidget* preview);
    /// Shows the plan by run, with check boxes. `paths` are what it is aimed at. The session follows the row that the
    /// user goes to.
    void addTicks(std::vector<Path> paths);
    void setScope(const QString& title, Path base, std::vector<Path> paths);
    Consent consent() const;
    Session& session() const { return m_session; }
    /// Withdraws the plan on show, and makes a new one.
    void replan(Describer describer);
    /// The same after a pause, for what is still being typed.
    void replanSoon(Describer describer);
    /// For a change that no consent alters.
    void replan(Change change);

    /// For a plan that is only the first of many: it can be agreed to even if it is empty, and is not made permanent
    /// here.
    void setStanding(bool isStanding = true) { m_isStanding = isStanding; }
    /// Adds a button that acts on the selected items of a plan that has ticks.
    void addItemAction(const QString& text, const std::function<void(const std::vector<PlanItem>&)>& act);

Q_SIGNALS:
    void planned(const cairn::Preview& plan);
    void approved(const cairn::Preview& plan);
    /// The user wants Slurm to make the change on show.
    void submissionRequested(const cairn::PlanRequest& request, const cairn::Preview& plan);

private:
    void showPlan(Result<Preview> plan);
    void showProgress();
    void showNotes(const Result<Preview>& plan);
    void showConsents();
    void startPlanning();
    void showButtons(bool hasPlan);
    bool maySubmit() const;

    std::unique_ptr<Ui::PlanDialog> m_ui;
    Session& m_session;
    LatestJob m_job;
    QString m_verb;
    Path m_base;
    QTimer m_progressTimer;
    QTimer m_pause;
    PlanTree* m_tree = nullptr;
    QWidget* m_tickButtons = nullptr;
    Describer m_describer;
    std::optional<PlanRequest> m_request;
    Preview m_plan;
    std::map<Why, QCheckBox*> m_overrides;
    bool m_isStanding = false;
    bool m_checksHere = false; ///< the user lets planning read without limit, though there is Slurm
};

/// The session of the plan that a form is in, if its folder is on another machine.
Session* remoteSessionOf(const QWidget* form);

} // namespace cairn::app
