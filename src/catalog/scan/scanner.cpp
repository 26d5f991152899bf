// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/scanner.h"

#include "base/parallel.h"
#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/inference/parts.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/linkedlogs.h"
#include "catalog/scan/links.h"
#include "catalog/scan/runfinder.h"
#include "catalog/scan/walk.h"

#include <algorithm>
#include <mutex>

namespace cairn {
namespace {

Result<Path> startOfScan(FolderTree& tree, const Path& path)
{
    const FileInfo info = CAIRN_TRY(tree.fs().stat(path));
    Path start = runAround(tree, path);
    if (start == path && info.type != FileType::Folder)
        return fail(ErrorKind::NotFound, path, "it is neither a folder nor a checkpoint of a run");
    if (const auto& problem = tree.problem(start))
        return Failure(*problem);
    return start;
}

/// Whether it is where the folder `aim` keeps its output, as `aim/checkpoints` is.
bool isOutputOf(const Link& link, const Path& aim)
{
    return link.path.parent_path() == aim && isCheckpointContainer(nameOf(link.path));
}

/// Gathers the runs of a scan from its threads.
class Collector {
public:
    explicit Collector(const RunReceiver& receiver)
        : m_receiver(receiver)
    {
    }

    void add(Run run)
    {
        // One with no log may yet prove to be what another run keeps behind a mount.
        const bool mayBeMounted = run.logs.empty() && run.mounts.empty() && !layoutNamed(run.layout).keepsOwnLog();
        std::unique_lock lock(m_mutex);
        for (const Mount& mount : run.mounts)
            m_mounted.insert(mount.target);
        if (mayBeMounted)
            m_waiting.push_back(std::move(run));
        else if (!m_receiver)
            result.runs.push_back(std::move(run));
        else
            passOn(std::move(run), lock);
    }

    void addLinks(std::vector<Link> links)
    {
        const std::scoped_lock lock(m_mutex);
        std::ranges::move(links, std::back_inserter(result.links));
    }

    void finish()
    {
        for (Run& run : m_waiting) {
            if (isMounted(run))
                addLinks(std::move(run.links));
            else if (m_receiver)
                m_receiver(std::move(run));
            else
                result.runs.push_back(std::move(run));
        }
    }

    ScanResult result;

private:
    void passOn(Run run, std::unique_lock<std::mutex>& lock) const
    {
        lock.unlock();
        m_receiver(std::move(run));
    }

    bool isMounted(const Run& run) const
    {
        const auto isBehindMount = [&](const Checkpoint& c) {
            return c.kind == CheckpointKind::Kept || m_mounted.contains(c.path.parent_path());
        };
        if (m_mounted.empty() || run.checkpoints.empty())
            return m_mounted.contains(run.path);
        return std::ranges::all_of(run.checkpoints, isBehindMount)
               && std::ranges::any_of(run.checkpoints, &Checkpoint::isOriginal);
    }

    const RunReceiver& m_receiver;
    std::mutex m_mutex;
    std::vector<Run> m_waiting;
    std::set<Path> m_mounted;
};

} // namespace

const Path* barringLink(const Run& run, const Path& aim)
{
    if (!run.via.path.empty()) {
        const bool isTheOutput = isOutputOf(run.via, aim) && run.path == run.via.target;
        return isTheOutput ? nullptr : &run.via.path;
    }
    return run.mounts.empty() || isWithin(aim, run.path) ? nullptr : &run.mounts.front().link;
}

Result<ScanResult> Scanner::scan(const Path& path, Depth depth, Task& task, const RunReceiver& receiver) const
{
    FolderTree tree(m_fs);
    tree.workers = streamWorkers();
    tree.isFarAway = m_fs.isFarAway(path);
    tree.trialLayouts = trialLayouts;
    Collector collector(receiver);
    const Path start = CAIRN_TRY(startOfScan(tree, path));
    Walk walk(tree, task, [&](RunParts parts, FolderTree& ownTree, const Task& ownTask) -> Result<> {
        // Climbing to the run around `path` must not bring in the other runs that lie in that one.
        const Path& asked = parts.via.path.empty() ? path : parts.via.target;
        if (!isWithin(parts.path, asked) && !isWithin(parts.via.path.empty() ? start : asked, parts.path)) {
            collector.addLinks(std::move(parts.links));
            return {};
        }
        const bool isOnlyLogs = parts.isOnlyLogs;
        RunData data = CAIRN_TRY(assembleRun(ownTree, std::move(parts), depth, m_facts, ownTask));
        if (data.hasLog || !isOnlyLogs)
            collector.add(std::move(data.run));
        return {};
    });
    if (depth == Depth::Names) // the other parts of a save may lie in a sister folder
        walk.focus = hasSisterFolder(tree, path) || hasSisterFolder(tree, path.parent_path()) ? start : path;
    walk.findsUnsavedRuns = findsUnsavedRuns && depth != Depth::Names;
    RunParts rest = CAIRN_TRY(walk.run(start));
    CAIRN_TRY(walk.followLinks([&](const Link& link) { return isWithin(link.path, path); }, rest));
    collector.finish();

    ScanResult& result = collector.result;
    result.problems = std::move(rest.problems);
    std::ranges::copy(ownLayoutsFor(tree, start).problems, std::back_inserter(result.problems));
    for (const Link& link : rest.dangling)
        result.problems.push_back(danglingProblem(link));
    collector.addLinks(std::move(rest.links));
    if (depth != Depth::Names)
        collector.addLinks(linksAbove(tree, start));
    std::set<Path> farFolders;
    for (const Run& run : result.runs) {
        if (!run.via.path.empty() && !barringLink(run, path))
            farFolders.insert(run.path);
        for (const Mount& mount : barringLink(run, path) ? std::vector<Mount>() : run.mounts)
            farFolders.insert(mount.target);
    }
    for (const Path& folder : depth == Depth::Names ? std::set<Path>() : farFolders)
        collector.addLinks(linksAbove(tree, folder));
    std::ranges::sort(result.runs, naturalLess, [](const Run& run) { return run.shownAs(run.path).native(); });
    return std::move(result);
}

Result<RunData> Scanner::load(const Path& path, Depth depth, Task& task) const
{
    FolderTree tree(m_fs);
    const Path start = CAIRN_TRY(startOfScan(tree, path));
    std::optional<RunParts> found;
    std::size_t count = 0;
    Walk walk(tree, task, [&](RunParts parts, FolderTree&, const Task&) {
        if (++count == 1 || parts.path == start)
            found = std::move(parts);
        return Result<>();
    });
    RunParts rest = CAIRN_TRY(walk.run(start));
    if (!found)
        CAIRN_TRY(walk.followLinks([](const Link&) { return true; }, rest));
    if (!found && showsTraining(tree, start))
        found = RunParts{start, {{start, &plainLayout()}}, logsOf(tree, start)};
    if (!found)
        return fail(ErrorKind::NotFound, path, "no checkpoints were found there");
    if (count > 1 && found->path != start)
        return fail(ErrorKind::NotFound, path, "it holds {} runs; name one of them", count);
    return assembleRun(tree, std::move(*found), depth, m_facts, task);
}

Result<std::vector<Path>> Scanner::findStateOwners(const Path& path, Task& task, std::vector<Path>* strays) const
{
    FolderTree tree(m_fs);
    std::set<Path> homes;
    const auto consider = [&](const Path& folder) {
        if (tree.find(folder, stateFolderName))
            homes.insert(folder);
    };
    Walk walk(tree, task, [&](const RunParts& parts, FolderTree&, const Task&) {
        consider(parts.holdings.front().layout->homeOf(parts.path));
        for (const Mount& mount : isWithin(path, parts.path) ? parts.mounts : std::vector<Mount>()) {
            consider(mount.home);
            consider(mount.target);
            if (mount.home != mount.target && homes.contains(mount.home))
                homes.insert(mount.target);
        }
        for (const Holding& holding : parts.holdings) {
            const Path real = behind(parts.mounts, holding.folder);
            const bool isWithinReach = real == holding.folder || isWithin(path, parts.path);
            if (strays && holding.isReadStrictly && isWithinReach && tree.find(real, stateFolderName))
                strays->push_back(real);
        }
        return Result<>();
    });
    walk.focus = path;
    const auto start = startOfScan(tree, path);
    if (start.failedAs(ErrorKind::NotFound) && m_fs.stat(path)) {
        consider(surroundingsOf(tree, path.parent_path()).home); // of a file that is no checkpoint
    } else {
        RunParts rest = CAIRN_TRY(walk.run(CAIRN_TRY(start)));
        const auto isOwnOutput = [&](const Link& link) {
            return isOutputOf(link, path) && findHolding(tree, link.target)
                   && runAround(tree, link.target) == link.target;
        };
        CAIRN_TRY(walk.followLinks(isOwnOutput, rest));
    }
    homes.insert(walk.stateOwners.begin(), walk.stateOwners.end());
    return std::vector(homes.begin(), homes.end());
}

} // namespace cairn
