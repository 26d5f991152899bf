// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/jobs/jobrunner.h"
#include "app/theme.h"
#include "workspace/workspace.h"

namespace cairn::app {

/// A message for the banner.
struct Notice {
    Tone tone = Tone::Plain;
    QString text;
    /// A button that follows up on it, if there is one.
    QString actionText;
    std::function<void()> action;
};

/// What the window is looking at: the folder, its runs, the current run and the selection, which every view shares.
/// It lives on the UI thread and fills itself through jobs.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(FileSystem& fs = realFileSystem());

    /// For use inside jobs only: every call of it may block.
    const Workspace& workspace() const { return m_workspace; }
    JobRunner& jobs() { return m_jobs; }

    void open(const Path& folder);
    /// Scans again, keeping the current run and the selection.
    void refresh();
    /// Reads these runs again after a change to them.
    void reload(const std::vector<Path>& runs);

    const Path& folder() const { return m_folder; }
    bool isScanning() const { return m_scanning; }
    const std::map<Path, Run>& runs() const { return m_runs; }

    void showRun(const Path& run);
    const Path& currentRunPath() const { return m_currentPath; }
    /// Null if there is none. The history is empty until it has been read.
    std::shared_ptr<const RunData> current() const { return m_current; }

    void select(const std::vector<Path>& checkpoints);
    /// In the order of the run, and valid until the current run changes.
    std::vector<const Checkpoint*> selected() const;
    const std::vector<Path>& selection() const { return m_selection; }

    void record(const Validation& validation);
    /// Null unless it was validated as it is now.
    const Validation* validationOf(const Checkpoint& checkpoint) const;

    const std::string& device() const { return m_device; }
    void setDevice(const std::string& device) { m_device = device; }

    ChangeOptions changeOptions() const { return {defaultSettleSeconds, m_device}; }

    /// The selection, or every checkpoint of the current run if nothing is selected.
    std::vector<Path> selectionOrRun() const;

    /// Shows the error, unless it only says that the user cancelled.
    void report(const Error& error);

Q_SIGNALS:
    void folderChanged();
    void runUpdated(const cairn::Run& run);
    void runRemoved(const cairn::Path& run);
    /// A scan has begun or ended.
    void scanningChanged();
    /// Another run is current, or more is known of this one.
    void currentChanged();
    void selectionChanged();
    void healthChanged();
    void noticed(const cairn::app::Notice& notice);

private:
    void adoptFolder(const Path& folder);
    void finishScan(const Result<ScanResult>& result);
    void loadCurrent();
    void setCurrent(RunData data);
    void update(const Run& run);

    Workspace m_workspace;
    JobRunner m_jobs; ///< after the workspace, so that workers end before it does
    LatestJob m_scan{m_jobs};
    LatestJob m_load{m_jobs};

    Path m_folder;
    bool m_scanning = false;
    std::map<Path, Run> m_runs;
    Path m_currentPath;
    std::shared_ptr<const RunData> m_current;
    std::vector<Path> m_selection;
    std::map<Path, Validation> m_validations;
    std::string m_device = "auto";
};

} // namespace cairn::app
