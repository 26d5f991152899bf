// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/changes.h"
#include "app/views/outcomeform.h"
#include "app/watcher.h"

#include <vector>

class QMenu;

namespace cairn::app {

/// What an action that frees space is aimed at.
struct Target {
    enum class Kind { Folder, Runs, Checkpoints };

    Kind kind = Kind::Folder;
    QString name;
    Path base;               ///< that its plan shows paths from
    std::vector<Path> paths; ///< a run stands for the runs inside it only as a folder
};

/// The actions that free space in a folder, in some runs or in a selection. Each shows a plan in which runs and rows
/// can be unticked.
class Cleanups : public QObject {
    Q_OBJECT

public:
    Cleanups(Session& session, Changes& changes);

    static Target folder(const Path& path);
    Target runs(std::vector<Path> paths) const;
    Target currentRun() const { return runs({m_session.currentRunPath()}); }
    /// The selection, or the current run if nothing is selected.
    Target selection() const;

    void prune(const Target& target, OutcomeForm::Way way = OutcomeForm::Way::Remove);
    void toggleWatch();
    void compress(const Target& target);
    void strip(const Target& target, bool finished = false);
    void archive(const Target& target);
    void deduplicate(const Path& path);
    void showTrash(const Target& target);

    /// With an entry for each of those that fits the target.
    void fillMenu(QMenu& menu, const Target& target);

    Watcher& watcher() { return m_watcher; }

private:
    PlanDialog* openPlan(const QString& title, const QString& verb, const Target& target);
    void openRules(const Target& target, OutcomeForm::Way way, bool watches);
    /// Paths that lead to no checkpoint outside the target.
    std::vector<Path> checkpointsOf(const Target& target) const;

    Session& m_session;
    Changes& m_changes;
    Watcher m_watcher;
};

} // namespace cairn::app
