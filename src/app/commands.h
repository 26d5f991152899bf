// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

class QWidget;

namespace cairn::app {

class PlanDialog;

/// What the window's actions do. Each returns at once; its work goes on in a job, and a change first shows its plan.
class Commands : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Commands(Session& session, QWidget* window);

    // These three take the selection, or the whole run if nothing is selected.
    void validate();
    void compress();
    void restore();

    void validateRun();
    void compare();
    void promote();
    /// Pins the selection, or unpins it if all of it is pinned.
    void togglePin();
    void prune();
    void undo();
    void emptyTrash();
    void copyPaths();

private:
    std::vector<Path> selectionOrRun() const;
    QString describeSelection() const;
    ChangeOptions changeOptions() const;
    PlanDialog* openPlan(const QString& title, const QString& verb, const Path& base);
    void runValidation(const std::vector<Path>& paths);
    void apply(const Plan& plan);

    Session& m_session;
    const Workspace& m_workspace;
    QWidget* m_window;
    LatestJob m_comparison;
};

} // namespace cairn::app
