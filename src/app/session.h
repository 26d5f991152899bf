// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"
#include "api/values/address.h"
#include "app/jobs/jobrunner.h"
#include "app/sweep.h"

#include <QTimer>

namespace cairn::app {

/// A message for the banner.
struct Message {
    Tone tone = Tone::Plain;
    QString text;
    /// A button that follows up on it, if there is one.
    QString actionText;
    std::function<void()> action;
};

/// A run, with what the service makes of it.
struct RunSummary : Run, Assessment { // NOLINT(misc-multiple-inheritance): both are plain values
    Path shownPath;                   ///< as Session::shownPathOf()
};

using RunSummaries = std::map<Path, std::shared_ptr<const RunSummary>>;

/// How many checkpoints of a run have a health of each tone.
using HealthCounts = std::map<Tone, std::size_t>;

enum class Page { Overview, Charts, Review, Samples, Configuration, Compare, Disk };

/// What the window is looking at: the folder, its runs, the current run and the selection, which every view shares.
/// It lives on the UI thread and fills itself through jobs.
class Session : public QObject {
    Q_OBJECT

public:
    /// The client must outlive it.
    explicit Session(Client& client);

    /// For use inside jobs only: every call of it may block.
    Client& client() const { return m_client; }
    JobRunner& jobs() { return m_jobs; }
    Sweep& sweep() { return m_sweep; }
    const Sweep& sweep() const { return m_sweep; }

    void open(const Path& folder);
    /// Scans again, keeping the current run and the selection.
    void refresh();
    /// Reads again, with no sign of it, the runs that these folders are part of or hold.
    void reload(const std::vector<Path>& folders);

    const Path& folder() const { return m_folder; }
    /// Of the folder's machine; empty for this one.
    std::string origin() const { return originOf(m_folder); }
    bool hasSlurm() const { return m_hasSlurm; }
    bool isScanning() const { return m_scanning; }
    bool isLoading() const { return m_scan.isRunning() || m_load.isRunning() || m_reload.isRunning(); }
    /// Whether a runsChanged() is due.
    bool hasNews() const { return m_announcement.isActive(); }
    const RunSummaries& runs() const { return m_runs; }
    /// Where a run is as seen from the folder, by the link that leads to it if there is one.
    Path shownPathOf(const Path& run) const;
    /// The current run if some of it lies behind a link, which a change aimed at the folder would not reach.
    Path linkedRun() const;

    Page page() const { return m_page; }
    void showPage(Page page);

    void showRun(const Path& run);
    /// Makes it the current run once the scan of a new folder finds it, unless the user has gone on by then.
    void preferRun(const Path& run) { m_preferredRun = run; }
    /// Makes it the current run if that is only the first that the scan happened to find.
    void suggestRun(const Path& run);
    /// Hides all other runs from the charts.
    void showOnly(const std::set<Path>& runs);
    /// Goes to the review of a run, with one of its checkpoints selected.
    void reveal(const Path& run, const Path& checkpoint = {});
    const Path& currentRunPath() const { return m_currentPath; }
    /// Null if there is none. The history is empty until it has been read. Unlike those of a RunSummary, its
    /// checkpoints include the archived ones.
    std::shared_ptr<const RunData> current() const { return m_current; }
    bool isCurrentRead() const { return m_isCurrentRead; }

    /// The runs whose curves are drawn with the current one's. Each is null until it has been read.
    const std::map<Path, std::shared_ptr<const RunData>>& overlays() const { return m_overlays; }
    void setOverlays(const std::set<Path>& runs);
    void toggleOverlay(const Path& run);
    /// For theme::curveColor(). A run keeps its index for as long as it is plotted.
    std::size_t colorIndexOf(const Path& run) const;

    void select(const std::vector<Path>& checkpoints);
    /// In the order of the run, and valid until the current run changes.
    std::vector<const Checkpoint*> selected() const;
    const std::vector<Path>& selection() const { return m_selection; }
    /// The selection, or every checkpoint that the current run has here if nothing is selected.
    std::vector<Path> selectionOrRun() const;

    /// What the plan on show would remove.
    const std::set<Path>& doomed() const { return m_doomed; }
    void setDoomed(std::set<Path> checkpoints);

    void record(const Validation& validation);
    /// Null unless it was validated as it is now.
    const Validation* validationOf(const Checkpoint& checkpoint) const;
    HealthCounts healthOf(const Run& run) const;

    const Compute& compute() const { return m_compute; }
    void setCompute(Compute compute) { m_compute = std::move(compute); }
    PlanSettings planSettings() const { return computedOn(m_compute, PlanSettings()); }

    /// Shows the error, unless it only says that the user cancelled.
    void report(const Error& error);

Q_SIGNALS:
    void folderChanged();
    void runUpdated(const cairn::Run& run);
    void runRemoved(const cairn::Path& run);
    /// Any number of runs have been updated or removed, or their health has changed. It comes at most ten times a
    /// second.
    void runsChanged();
    /// A scan has begun or ended.
    void scanningChanged();
    void pageChanged();
    /// Another run is current, or more is known of this one.
    void currentChanged();
    void overlaysChanged();
    void selectionChanged();
    void doomedChanged();
    void healthChanged();
    void noticed(const cairn::app::Message& notice);

private:
    struct Loaded {
        std::shared_ptr<const RunData> data;
        std::shared_ptr<RunSummary> summary;
    };

    /// It runs on a worker.
    Result<Loaded> load(const Path& run, Depth depth, Task& task) const;

    void scan(const Path& folder, JobKind kind);
    void adoptFolder(const Location& location);
    void finishScan(const Result<std::vector<Error>>& problems, const std::set<Path>& found);
    void loadCurrent(bool isNew);
    void loadStale();
    void adopt(const Loaded& loaded);
    Path runOwning(const Path& folder) const;
    void update(const std::shared_ptr<RunSummary>& run);
    void assignColors();
    void announceSoon();

    Client& m_client;
    JobRunner m_jobs;
    LatestJob m_scan{m_jobs};
    LatestJob m_load{m_jobs};
    LatestJob m_reload{m_jobs};
    QTimer m_announcement;
    Sweep m_sweep;

    Path m_folder;
    bool m_hasSlurm = false;
    bool m_scanning = false;
    bool m_isNewFolder = false; ///< its first scan has not ended
    Page m_page = Page::Overview;
    RunSummaries m_runs;
    std::map<Path, Path> m_shownPaths; ///< of the runs behind links
    std::set<Path> m_stale;
    Path m_currentPath;
    Path m_preferredRun;
    bool m_isCurrentByChance = false;
    std::shared_ptr<const RunData> m_current;
    bool m_isCurrentRead = false;
    std::map<Path, std::shared_ptr<const RunData>> m_overlays;
    std::map<Path, std::size_t> m_colors;
    std::vector<Path> m_selection;
    std::set<Path> m_doomed;
    std::unordered_map<std::string, Validation> m_validations; ///< by path
    mutable std::map<Path, HealthCounts> m_health;             ///< of the runs in `m_runs`, as it is asked for
    Compute m_compute{.engine = EngineChoice::LibtorchIfPresent};
};

} // namespace cairn::app
