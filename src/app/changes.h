// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/watcher.h"

class QWidget;

namespace cairn::app {

class PlanDialog;
class PruneOptions;

/// What the window's changing actions do. Each returns at once, and those that change checkpoints first show their
/// plan.
class Changes : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Changes(Session& session, QWidget* window);

    // These three take the selection, or the whole run if nothing is selected.
    void compress();
    void restore();
    void strip();

    // These take every run in the folder.
    void pruneFolder(bool thins, bool leftovers);
    void compressFolder();
    void stripFolder();

    void promote();
    void remove();
    /// Pins the selection, or unpins it if all of it is pinned.
    void togglePin();
    void keepCopy();
    void editNote();
    void markSeries(const Path& member, std::optional<bool> areSaves);
    void spareSelectedSeries();

    void prune();
    void rank(const MetricChoice& choice);
    void toggleWatch();
    void repair();
    void undo();
    void showTrash();

    // These put right what is amiss in the current run.
    void repairRun();
    void unpinLost();
    void restoreOrphans();
    void deleteOrphans();

    Watcher& watcher() { return m_watcher; }

    QString describeSelection() const;
    /// The dialog opens once the caller has described its change, and applies what is agreed to.
    PlanDialog* openPlan(const QString& title, const QString& verb, const Path& base);

private:
    PruneOptions* openRules(bool watches);
    void openCompression(const QString& subject, const Path& base, const std::vector<Path>& paths);
    void openStripping(const QString& subject, const Path& base, const std::vector<Path>& paths);
    void openRepair(const Path& folder);
    std::vector<Path> orphanedPacks() const;
    void openKeep(const std::vector<Path>& checkpoints);
    void openPutBack(const std::vector<PlanItem>& items);
    void applyAtOnce(Change change);
    void apply(const Preview& plan);
    Message noticeOf(const Preview& plan, const Outcome& outcome);

    Session& m_session;

    QWidget* m_window;
    Watcher m_watcher;
};

} // namespace cairn::app
