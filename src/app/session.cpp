// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/session.h"

#include "app/folderclock.h"
#include "app/models/health.h"
#include "app/strings.h"

#include <algorithm>
#include <utility>

namespace cairn::app {
namespace {

std::shared_ptr<RunSummary> summaryOf(Run run, std::optional<Assessment> assessment)
{
    return std::make_shared<RunSummary>(RunSummary{std::move(run), std::move(assessment).value_or(Assessment())});
}

std::shared_ptr<const RunData> shownData(RunData data)
{
    if (!data.run.archived.empty())
        data.run.checkpoints = withArchived(data.run);
    return std::make_shared<const RunData>(std::move(data));
}

} // namespace

Session::Session(Client& client)
    : m_client(client)
{
    m_announcement.setSingleShot(true);
    connect(&m_announcement, &QTimer::timeout, this, &Session::runsChanged);
    connect(&m_jobs, &JobRunner::noticed, this, [this](const QString& text) { Q_EMIT noticed({Tone::Warning, text}); });
}

void Session::announceSoon()
{
    if (!m_announcement.isActive())
        m_announcement.start(m_runs.size() < 2 || !isLoading() ? 0 : 100);
}

Result<Session::Loaded> Session::load(const Path& run, Depth depth, Task& task) const
{
    constexpr std::size_t pointsOverALink = 4000; // two or three for each pixel, with every spike among them
    RunRequest request{.path = run, .depth = depth, .assesses = true};
    if (isRemote(run))
        request.mostPoints = pointsOverALink;
    LoadedRun loaded = CAIRN_TRY(m_client.ask(request, task));
    auto summary = summaryOf(loaded.data.run, std::move(loaded.assessment));
    return Loaded{shownData(std::move(loaded.data)), std::move(summary)};
}

void Session::open(const Path& folder)
{
    m_scanning = true;
    Q_EMIT scanningChanged();
    scan(folder, JobKind::Reading);
}

void Session::refresh()
{
    if (m_folder.empty())
        return;
    open(m_folder);
    loadCurrent(false);
}

void Session::scan(const Path& folder, JobKind kind)
{
    // Names and logs give the first rows at once. Damage shows only inside the files, which a second pass opens.
    const Depth depth = folder == m_folder ? Depth::Headers : Depth::Shallow;
    const auto found = std::make_shared<std::set<Path>>(); // only the UI thread touches it
    m_scan.start(
        kind,
        [this, folder, found, depth, kind](Job& job) -> Result<std::vector<Error>> {
            job.task.describe("Looking for runs");
            // Until the path is known to open, the window keeps what it shows.
            const Location place = kind == JobKind::Background
                                       ? Location{.folder = folder}
                                       : CAIRN_TRY(m_client.ask(LocateRequest{folder}, job.task));
            const Path& real = place.folder;
            if (kind != JobKind::Background) // which must not lead to a login that nobody has asked for
                job.post([this, place] { adoptFolder(place); });
            const auto observe = [&](FoundRun part) {
                job.post([this, found, summary = summaryOf(std::move(part.run), std::move(part.assessment))] {
                    found->insert(summary->path);
                    if (!summary->via.path.empty())
                        m_shownPaths.try_emplace(summary->path, isWithin(summary->path, summary->via.target)
                                                                    ? summary->shownAs(summary->path)
                                                                    : summary->via.path);
                    if (summary->path != m_currentPath) // of which more is known
                        update(summary);
                });
                return Result<>();
            };
            return CAIRN_TRY(
                       m_client.ask(ScanRequest{.folder = real, .depth = depth, .assesses = true}, job.task, observe))
                .problems;
        },
        [this, found, depth](const Result<std::vector<Error>>& problems) {
            finishScan(problems, *found);
            if (problems && depth == Depth::Shallow && m_runs.size() > 1)
                scan(m_folder, JobKind::Background);
        });
}

void Session::adoptFolder(const Location& location)
{
    const Path& folder = location.folder;
    m_hasSlurm = location.hasSlurm;
    setFolderClock(isRemote(folder) && location.time > 0 ? location.time - now() : 0);
    if (folder == m_folder)
        return;
    m_folder = folder;
    m_runs.clear();
    m_shownPaths.clear();
    m_health.clear();
    m_stale.clear();
    m_reload.abandon();
    setOverlays({});
    showRun({});
    showPage(Page::Overview);
    m_isNewFolder = true;
    Q_EMIT folderChanged();
    announceSoon();
}

void Session::finishScan(const Result<std::vector<Error>>& problems, const std::set<Path>& found)
{
    for (auto run = m_runs.begin(); problems && run != m_runs.end();) {
        if (const Path path = run++->first; !found.contains(path)) {
            m_runs.erase(path);
            Q_EMIT runRemoved(path);
        }
    }
    if (const bool isAskedFor = std::exchange(m_scanning, false); isAskedFor && !problems) {
        report(problems.error());
    } else if (isAskedFor && !problems->empty()) {
        const QString more = problems->size() > 1 ? tr(" (and %1 more)").arg(problems->size() - 1) : QString();
        Q_EMIT noticed({Tone::Warning, shown(problems->front().text()) + more});
    }
    if (!m_runs.contains(m_currentPath))
        showRun(m_runs.empty() ? Path() : m_runs.begin()->first);
    if (std::exchange(m_isNewFolder, false) && m_runs.size() == 1 && m_page == Page::Overview)
        showPage(Page::Review);
    Q_EMIT scanningChanged();
    m_announcement.start(0);
}

Path Session::shownPathOf(const Path& run) const
{
    const auto found = m_shownPaths.find(run);
    return found == m_shownPaths.end() ? run : found->second;
}

Path Session::linkedRun() const
{
    const bool hasMounts = m_current && !m_current->run.mounts.empty();
    return hasMounts || m_shownPaths.contains(m_currentPath) ? m_currentPath : Path();
}

/// The root if it is part of none.
Path Session::runOwning(const Path& folder) const
{
    Path owner = m_current ? m_current->run.knownAs(folder) : folder;
    for (const auto& [run, shownPath] : m_shownPaths) {
        if (isWithin(folder, shownPath))
            owner = rebased(folder, shownPath, run);
    }
    while (owner.has_relative_path() && !m_runs.contains(owner))
        owner = owner.parent_path();
    return owner;
}

void Session::update(const std::shared_ptr<RunSummary>& run)
{
    run->shownPath = shownPathOf(run->path);
    m_runs[run->path] = run;
    m_health.erase(run->path);
    for (const Validation& validation : run->validations)
        m_validations[validation.path] = validation;
    Q_EMIT runUpdated(*run);
    announceSoon();
    const bool isPreferred = run->path == m_preferredRun && m_isNewFolder && m_page == Page::Overview;
    if (m_currentPath.empty() || isPreferred) {
        showRun(run->path);
        m_isCurrentByChance = !isPreferred;
    }
}

void Session::reload(const std::vector<Path>& folders)
{
    bool mayHoldNewRuns = false;
    for (const Path& folder : folders) {
        const Path changed = nameOf(folder) == stateFolderName ? folder.parent_path() : folder;
        const Path owner = runOwning(changed);
        if (m_runs.contains(owner))
            m_stale.insert(owner);
        else if (m_current && (isWithin(m_currentPath, changed) || isWithin(changed, m_current->run.home)))
            m_stale.insert(m_currentPath); // a scan leaves the current run alone
        mayHoldNewRuns = mayHoldNewRuns || !m_runs.contains(owner) || (owner == m_folder && m_runs.size() > 1);
    }
    if (mayHoldNewRuns && !m_scanning)
        scan(m_folder, JobKind::Background);
    if (m_stale.erase(m_currentPath) > 0)
        loadCurrent(false);
    loadStale();
}

void Session::loadStale()
{
    if (m_stale.empty())
        return;
    m_reload.start(
        JobKind::Background,
        [this, runs = m_stale](Job& job) {
            bool allFound = true;
            for (const Path& run : runs) {
                const auto loaded = load(run, Depth::Headers, job.task);
                allFound = allFound && loaded && loaded->data->run.path == run;
                job.post([this, run, loaded] {
                    m_stale.erase(run);
                    if (loaded && run != m_currentPath && m_runs.contains(loaded->data->run.path))
                        adopt(*loaded);
                });
            }
            return allFound;
        },
        [this](bool allFound) {
            if (!allFound && !m_scanning)
                scan(m_folder, JobKind::Background);
        });
}

void Session::showPage(Page page)
{
    if (std::exchange(m_page, page) != page)
        Q_EMIT pageChanged();
}

void Session::showRun(const Path& run)
{
    if (run == m_currentPath)
        return;
    // A scan leaves the current run to its own load, so one that is left half read must be read again.
    const Path left = std::exchange(m_currentPath, run);
    if (m_load.isRunning() && m_runs.contains(left)) {
        m_stale.insert(left);
        loadStale();
    }
    m_isCurrentByChance = false;
    m_selection.clear();
    const auto overlaid = m_overlays.find(run);
    m_isCurrentRead = overlaid != m_overlays.end() && overlaid->second;
    if (m_isCurrentRead)
        m_current = overlaid->second;
    else
        m_current = m_runs.contains(run) ? shownData({*m_runs[run]}) : nullptr;
    assignColors();
    Q_EMIT currentChanged();
    Q_EMIT selectionChanged();
    loadCurrent(true);
}

void Session::suggestRun(const Path& run)
{
    if (!m_scanning && m_runs.contains(run) && std::exchange(m_isCurrentByChance, false) && m_page == Page::Overview)
        showRun(run);
}

void Session::showOnly(const std::set<Path>& runs)
{
    m_sweep.change([&](SweepChoices& choices) {
        choices.hiddenRuns.clear();
        for (const auto& [path, run] : m_runs) {
            if (!runs.contains(path))
                choices.hiddenRuns.insert(path);
        }
    });
}

void Session::reveal(const Path& run, const Path& checkpoint)
{
    showRun(run);
    showPage(Page::Review);
    select({checkpoint});
}

void Session::loadCurrent(bool isNew)
{
    if (m_currentPath.empty())
        return m_load.abandon();
    m_load.start(
        isNew ? JobKind::Reading : JobKind::Background,
        [this, isNew, path = m_currentPath](Job& job) -> Result<Loaded> {
            // The curves come first; opening every checkpoint can take far longer.
            if (const Loaded quick = isNew ? CAIRN_TRY(load(path, Depth::Shallow, job.task)) : Loaded(); quick.data)
                job.post([this, quick] { adopt(quick); });
            return load(path, Depth::Deep, job.task);
        },
        [this](const Result<Loaded>& loaded) {
            if (loaded ? loaded->data->run.path != m_currentPath : loaded.failedAs(ErrorKind::NotFound))
                scan(m_folder, JobKind::Background); // it is gone, or is now part of another
            else if (loaded)
                adopt(*loaded);
            else if (!loaded.failedAs(ErrorKind::Disconnected)) // which the link bar tells of
                report(loaded.error());
        });
}

void Session::adopt(const Loaded& loaded)
{
    const Run& run = loaded.data->run;
    update(loaded.summary);
    if (m_overlays.contains(run.path)) {
        m_overlays[run.path] = loaded.data;
        Q_EMIT overlaysChanged();
    }
    if (run.path != m_currentPath)
        return;
    // A checkpoint stays selected when compressing it changes its name.
    std::set<Path> wanted;
    for (const Path& path : std::exchange(m_selection, {}))
        wanted.insert(stateKey(run.path, path));
    for (std::size_t i = 0; i < run.checkpoints.size() && !wanted.empty(); ++i) {
        if (wanted.contains(stateKey(run.path, run.checkpoints[i].path)))
            m_selection.push_back(run.checkpoints[i].path);
    }
    m_current = loaded.data;
    m_isCurrentRead = true;
    Q_EMIT currentChanged();
    Q_EMIT selectionChanged();
}

void Session::setOverlays(const std::set<Path>& runs)
{
    std::erase_if(m_overlays, [&](const auto& overlay) { return !runs.contains(overlay.first); });
    for (const Path& run : runs) {
        if (m_overlays.try_emplace(run, run == m_currentPath ? m_current : nullptr).second && run != m_currentPath)
            m_stale.insert(run);
    }
    assignColors();
    loadStale();
    Q_EMIT overlaysChanged();
}

void Session::toggleOverlay(const Path& run)
{
    std::set<Path> runs;
    for (const auto& [path, data] : m_overlays)
        runs.insert(path);
    if (runs.erase(run) == 0)
        runs.insert(run);
    setOverlays(runs);
}

void Session::assignColors()
{
    std::erase_if(m_colors, [this](const auto& run) {
        return m_overlays.empty() || (run.first != m_currentPath && !m_overlays.contains(run.first));
    });
    const auto assign = [this](const Path& run) {
        std::size_t index = 0;
        while (std::ranges::any_of(m_colors, [&](const auto& other) { return other.second == index; }))
            ++index;
        m_colors.try_emplace(run, index);
    };
    assign(m_currentPath);
    for (const auto& [run, data] : m_overlays)
        assign(run);
}

std::size_t Session::colorIndexOf(const Path& run) const
{
    return m_colors.contains(run) ? m_colors.at(run) : 0;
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
    for (std::size_t i = 0; m_selection.empty() && m_current && i < m_current->run.checkpoints.size(); ++i) {
        if (m_current->run.checkpoints[i].archived.empty())
            paths.push_back(m_current->run.checkpoints[i].path);
    }
    return paths;
}

void Session::setDoomed(std::set<Path> checkpoints)
{
    m_doomed = std::move(checkpoints);
    Q_EMIT doomedChanged();
}

void Session::record(const Validation& validation)
{
    m_validations[validation.path] = validation;
    for (Path folder = validation.path; folder.has_relative_path(); folder = folder.parent_path())
        m_health.erase(folder);
    if (isWithin(validation.path, m_currentPath))
        Q_EMIT healthChanged();
    if (!m_announcement.isActive())
        m_announcement.start(100);
}

const Validation* Session::validationOf(const Checkpoint& checkpoint) const
{
    const auto found = m_validations.find(checkpoint.path.native());
    return found != m_validations.end() && found->second.signature == signatureOf(checkpoint) ? &found->second
                                                                                              : nullptr;
}

HealthCounts Session::healthOf(const Run& run) const
{
    const auto [counts, isNew] = m_health.try_emplace(run.path);
    for (std::size_t i = 0; isNew && i < run.checkpoints.size(); ++i) {
        if (const Checkpoint& checkpoint = run.checkpoints[i]; checkpoint.archived.empty())
            ++counts->second[app::healthOf(checkpoint, validationOf(checkpoint)).tone];
    }
    return counts->second;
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
