// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/watcher.h"

class QWidget;

namespace cairn::app {

class PlanDialog;
class PruneOptions;

/// What the window's changing actions do. Each returns at once, and all but a pin or a note first show their plan.
class Changes : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Changes(Session& session, QWidget* window);

    // These two take the selection, or the whole run if nothing is selected.
    void compress();
    void restore();

    void promote();
    void remove();
    /// Pins the selection, or unpins it if all of it is pinned.
    void togglePin();
    void keepCopy();
    void editNote();

    void prune();
    void toggleWatch();
    void repair();
    void undo();
    void showTrash();

    Watcher& watcher() { return m_watcher; }

private:
    QString describeSelection() const;
    PlanDialog* openPlan(const QString& title, const QString& verb, const Path& base);
    PruneOptions* openRules(bool watches);
    void openKeep(const std::vector<Path>& checkpoints);
    void openPutBack(const std::vector<PlanItem>& items);
    void applyAtOnce(std::function<Result<Plan>(Task&)> planner);
    void apply(const Plan& plan);
    Notice noticeOf(const Plan& plan, const Outcome& outcome);

    Session& m_session;
    const Workspace& m_workspace;
    QWidget* m_window;
    Watcher m_watcher;
};

} // namespace cairn::app
