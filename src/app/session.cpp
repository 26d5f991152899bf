// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/session.h"

#include "app/strings.h"
#include "catalog/runstate.h"
#include "catalog/storedfacts.h"

#include <set>
#include <utility>

namespace cairn::app {

Session::Session(FileSystem& fs)
    : m_workspace(fs)
{
}

void Session::refresh()
{
    if (m_folder.empty())
        return;
    open(m_folder);
    loadCurrent();
}

void Session::open(const Path& folder)
{
    m_scanning = true;
    Q_EMIT scanningChanged();
    m_scan.start(
        JobKind::Reading,
        [this, folder](Job& job) -> Result<ScanResult> {
            job.task.describe("Looking for runs");
            // Until the path is known to open, the window keeps what it shows.
            const Path real = CAIRN_TRY(m_workspace.realFolder(folder));
            job.post([this, real] { adoptFolder(real); });
            return m_workspace.scan(real, Depth::Shallow, job.task,
                                    [&](const Run& run) { job.post([this, run] { update(run); }); });
        },
        [this](const Result<ScanResult>& result) { finishScan(result); });
}

void Session::adoptFolder(const Path& folder)
{
    if (folder == m_folder)
        return;
    m_folder = folder;
    m_runs.clear();
    showRun({});
    Q_EMIT folderChanged();
}

void Session::finishScan(const Result<ScanResult>& result)
{
    if (result) {
        std::set<Path> gone;
        for (const auto& [path, run] : m_runs)
            gone.insert(path);
        for (const Run& run : result->runs)
            gone.erase(run.path);
        for (const Path& path : gone) {
            m_runs.erase(path);
            Q_EMIT runRemoved(path);
        }
        if (const auto& problems = result->problems; !problems.empty()) {
            const QString more = problems.size() > 1 ? tr(" (and %1 more)").arg(problems.size() - 1) : QString();
            Q_EMIT noticed({Tone::Warning, shown(problems[0].text()) + more});
        }
    } else {
        report(result.error());
    }
    m_scanning = false;
    if (!m_runs.contains(m_currentPath))
        showRun(m_runs.empty() ? Path() : m_runs.begin()->first);
    Q_EMIT scanningChanged();
}

void Session::update(const Run& run)
{
    m_runs[run.path] = run;
    Q_EMIT runUpdated(run);
    if (m_currentPath.empty())
        showRun(run.path);
}

void Session::reload(const std::vector<Path>& runs)
{
    if (runs.size() == 1 && runs[0] == m_currentPath)
        loadCurrent();
    else
        refresh();
}

void Session::showRun(const Path& run)
{
    if (run == m_currentPath)
        return;
    m_currentPath = run;
    m_selection.clear();
    const auto known = m_runs.find(run);
    m_current = known == m_runs.end() ? nullptr : std::make_shared<RunData>(RunData{known->second});
    Q_EMIT currentChanged();
    Q_EMIT selectionChanged();
    loadCurrent();
}

void Session::loadCurrent()
{
    if (m_currentPath.empty())
        return m_load.abandon();
    // The curves come first; opening every checkpoint can take far longer.
    m_load.start(
        JobKind::Reading,
        [this, path = m_currentPath](Job& job) -> Result<RunData> {
            auto quick = std::make_shared<RunData>(CAIRN_TRY(m_workspace.run(path, Depth::Shallow, job.task)));
            job.post([this, quick] { setCurrent(std::move(*quick)); });
            return m_workspace.run(path, Depth::Deep, job.task);
        },
        [this](Result<RunData> data) {
            if (data)
                setCurrent(std::move(*data));
            else
                report(data.error());
        });
}

void Session::setCurrent(RunData data)
{
    // A checkpoint stays selected when compressing it changes its name.
    std::set<Path> wanted;
    for (const Path& path : m_selection)
        wanted.insert(stateKey(data.run.path, path));
    m_selection.clear();
    for (const Checkpoint& checkpoint : data.run.checkpoints) {
        if (wanted.contains(stateKey(data.run.path, checkpoint.path)))
            m_selection.push_back(checkpoint.path);
    }
    m_current = std::make_shared<RunData>(std::move(data));
    update(m_current->run);
    Q_EMIT currentChanged();
    Q_EMIT selectionChanged();
}

void Session::select(const std::vector<Path>& checkpoints)
{
    std::vector<Path> ordered;
    if (m_current) {
        const std::set<Path> wanted(checkpoints.begin(), checkpoints.end());
        for (const Checkpoint& checkpoint : m_current->run.checkpoints) {
            if (wanted.contains(checkpoint.path))
                ordered.push_back(checkpoint.path);
        }
    }
    if (std::exchange(m_selection, ordered) != ordered)
        Q_EMIT selectionChanged();
}

std::vector<const Checkpoint*> Session::selected() const
{
    std::vector<const Checkpoint*> checkpoints;
    for (std::size_t i = 0; checkpoints.size() < m_selection.size(); ++i) {
        if (const Checkpoint& checkpoint = m_current->run.checkpoints[i];
            checkpoint.path == m_selection[checkpoints.size()])
            checkpoints.push_back(&checkpoint);
    }
    return checkpoints;
}

std::vector<Path> Session::selectionOrRun() const
{
    std::vector<Path> paths = m_selection;
    // Not the run's folder, which may hold other runs.
    for (std::size_t i = 0; m_selection.empty() && m_current && i < m_current->run.checkpoints.size(); ++i)
        paths.push_back(m_current->run.checkpoints[i].path);
    return paths;
}

void Session::record(const Validation& validation)
{
    m_validations[validation.path] = validation;
    Q_EMIT healthChanged();
}

const Validation* Session::validationOf(const Checkpoint& checkpoint) const
{
    const auto found = m_validations.find(checkpoint.path);
    return found != m_validations.end() && found->second.signature == signatureOf(checkpoint) ? &found->second
                                                                                              : nullptr;
}

void Session::report(const Error& error)
{
    if (error.kind == ErrorKind::Cancelled)
        return;
    const bool isInside = !m_folder.empty() && isWithin(error.path, m_folder) && error.path != m_folder;
    Q_EMIT noticed(
        {Tone::Bad,
         shown(Error{error.kind, isInside ? relativePath(error.path, m_folder) : error.path, error.cause}.text())});
}

} // namespace cairn::app
