// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/downloads.h"
#include "app/session.h"
#include "app/slurmjobs.h"

class QWidget;

namespace cairn::app {

class PlanDialog;

/// What the window's changing actions do. Each returns at once, and those that change checkpoints first show their
/// plan.
class Changes : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Changes(Session& session, QWidget* window);

    // These two take the selection, or the whole run if nothing is selected.
    void restore();
    void recallSelection();

    PlanDialog* recall(const QString& subject, const Path& base, const std::vector<Path>& paths);
    /// If the one selected checkpoint is archived, it offers to recall that, and calls `next` once it is back.
    bool recallsFirst(std::function<void()> next);

    void promote();
    void remove();
    /// Pins the selection, or unpins it if all of it is pinned.
    void togglePin();
    void keepCopy();
    void editNote();
    void markSeries(const Path& member, std::optional<bool> areSaves);
    void spareSelectedSeries();

    void rank(const MetricChoice& choice);

    void repair();
    void undo();
    void putBack(const std::vector<PlanItem>& items);

    // These put right what is amiss in the current run.
    void repairRun();
    void unpinLost();
    void restoreOrphans();
    void deleteOrphans();

    SlurmJobs& slurm() { return m_slurm; }
    Downloads& downloads() { return m_downloads; }

    QString describeSelection() const;
    /// The dialog opens once the caller has described its change, and applies what is agreed to.
    PlanDialog* openPlan(const QString& title, const QString& verb, const Path& base);

private:
    struct AfterRecall {
        Path checkpoint;
        std::function<void()> next;
    };

    void goOnAfterRecall();
    void openRepair(const Path& folder);
    std::vector<Path> orphanedPacks() const;
    void openKeep(const std::vector<Path>& checkpoints);

    void applyAtOnce(Change change);
    void apply(const Preview& plan);
    Message noticeOf(const Preview& plan, const Outcome& outcome);

    Session& m_session;

    QWidget* m_window;
    SlurmJobs m_slurm{m_session, m_window};
    Downloads m_downloads{m_session, m_window};
    AfterRecall m_afterRecall;
};

} // namespace cairn::app
