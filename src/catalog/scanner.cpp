// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scanner.h"

#include "base/parallel.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/runfinder.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t crowdedFolder = 2000;

template <typename T>
void moveInto(std::vector<T>& to, std::vector<T>& from)
{
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
}

void absorb(RunParts& parts, RunParts inner)
{
    parts.bytes += inner.bytes;
    moveInto(parts.holdings, inner.holdings);
    moveInto(parts.links, inner.links);
    moveInto(parts.problems, inner.problems);
}

/// Walks down a tree, and hands over each run once all that is beneath it has been seen.
class Walk {
public:
    /// The tree and the task are those of the thread that calls it. If the walk's tree has several workers, it is
    /// called on several threads at once, and `stateOwners` is incomplete.
    using Receiver = std::function<Result<>(RunParts, FolderTree&, const Task&)>;

    Walk(FolderTree& tree, Task& task, Receiver receiver)
        : m_tree(tree)
        , m_task(task)
        , m_receiver(std::move(receiver))
    {
    }

    /// Returns what belongs to no run.
    Result<RunParts> run(const Path& start)
    {
        RunParts rest = CAIRN_TRY(visit(start, true));
        for (Holding& holding : rest.holdings) // their run begins above the start
            CAIRN_TRY(deliver({runOf(m_tree, holding), {holding}}));
        return rest;
    }

    std::vector<Path> stateOwners;
    /// If set, only the folders on the way to it and beneath it are entered. Sizes and links are then incomplete.
    Path focus;

private:
    bool isInFocus(const Path& folder) const
    {
        return focus.empty() || isWithin(focus, folder) || isWithin(folder, focus);
    }

    Result<RunParts> visit(const Path& folder, bool seeksRuns)
    {
        CAIRN_TRY(m_task.check());
        RunParts parts{folder};
        if (const auto& problem = m_tree.problem(folder))
            parts.problems.push_back(*problem);
        std::set<std::string> owned{std::string(keptFolderName)};
        if (auto holding = seeksRuns ? findHolding(m_tree, folder) : std::nullopt) {
            for (const Checkpoint& checkpoint : holding->checkpoints)
                owned.insert(nameOf(checkpoint.path));
            for (const Leftover& leftover : holding->leftovers)
                owned.insert(nameOf(leftover.path));
            parts.holdings.push_back(std::move(*holding));
        }

        const std::size_t runsBefore = m_runs;
        std::vector<Path> others; // the folders that may hold runs
        const std::vector<DirEntry>& entries = m_tree.list(folder);
        for (const DirEntry& entry : entries) {
            if (entry.info.type == FileType::File) {
                parts.bytes += entry.info.size;
            } else if (entry.info.type == FileType::Link
                       && (entries.size() < crowdedFolder || !parts.holdings.empty())) {
                if (auto target = m_tree.fs().resolve(folder / entry.name))
                    parts.links.push_back({folder / entry.name, std::move(*target)});
            } else if (entry.name == stateFolderName) {
                stateOwners.push_back(folder);
            } else if (isWorthEntering(entry) && isInFocus(folder / entry.name)) {
                if (seeksRuns && !owned.contains(entry.name))
                    others.push_back(folder / entry.name);
                else
                    absorb(parts, CAIRN_TRY(visit(folder / entry.name, false)));
            }
        }
        CAIRN_TRY(visitAll(others, parts));

        // A run whose checkpoints were all pruned still has its curves.
        if (seeksRuns && parts.holdings.empty() && m_runs == runsBefore && m_tree.find(folder, stateFolderName)
            && (m_tree.find(folder, keptFolderName) || !logsOf(m_tree, folder).empty())) {
            parts.holdings.push_back({folder, &plainLayout()});
            CAIRN_TRY(deliver(std::exchange(parts, {folder})));
        }
        const auto foreign =
            std::ranges::stable_partition(parts.holdings, [&](const Holding& h) { return runOf(m_tree, h) == folder; });
        if (foreign.begin() != parts.holdings.begin()) {
            RunParts rest{folder, {std::move_iterator(foreign.begin()), std::move_iterator(foreign.end())}};
            parts.holdings.erase(foreign.begin(), foreign.end());
            CAIRN_TRY(deliver(std::exchange(parts, std::move(rest))));
        }
        if (parts.holdings.empty())
            m_tree.forgetBeneath(folder);
        return parts;
    }

    Result<> visitAll(const std::vector<Path>& folders, RunParts& parts)
    {
        const std::size_t workers = m_tree.workersFor(folders.size());
        if (workers == 1) {
            for (const Path& folder : folders)
                absorb(parts, CAIRN_TRY(visit(folder, true)));
            return {};
        }
        std::deque<FolderTree> trees;
        std::deque<Task> tasks;
        std::deque<Walk> walks;
        for (std::size_t worker = 0; worker < workers; ++worker) {
            Task& task = worker == 0 ? m_task : tasks.emplace_back(m_task.quiet());
            walks.emplace_back(trees.emplace_back(m_tree.fs(), &m_tree), task, m_receiver).focus = focus;
        }
        std::vector<RunParts> found(folders.size());
        CAIRN_TRY(runInAnyOrder(folders.size(), workers, [&](std::size_t job, std::size_t worker) -> Result<> {
            found[job] = CAIRN_TRY(walks[worker].visit(folders[job], true));
            return {};
        }));
        for (RunParts& inner : found)
            absorb(parts, std::move(inner));
        for (const Walk& walk : walks)
            m_runs += walk.m_runs;
        return {};
    }

    Result<> deliver(RunParts parts)
    {
        // The folder with the most checkpoints gives the run its layout.
        std::ranges::stable_sort(parts.holdings, std::greater(), [](const Holding& h) { return h.checkpoints.size(); });
        parts.logs = logsOfRun(m_tree, parts.path, *parts.holdings.front().layout);
        m_task.describe("Reading " + nameOf(parts.path));
        ++m_runs;
        return m_receiver(std::move(parts), m_tree, m_task);
    }

    FolderTree& m_tree;
    Task& m_task;
    Receiver m_receiver;
    std::size_t m_runs = 0;
};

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

} // namespace

std::vector<Link> linksIn(FolderTree& tree, const Path& folder)
{
    std::vector<Link> links;
    if (tree.list(folder).size() >= crowdedFolder)
        return links;
    for (const DirEntry& entry : tree.list(folder)) {
        if (entry.info.type != FileType::Link)
            continue;
        if (auto target = tree.fs().resolve(folder / entry.name))
            links.push_back({folder / entry.name, std::move(*target)});
    }
    return links;
}

Result<ScanResult> Scanner::scan(const Path& path, Depth depth, Task& task, const RunReceiver& receiver) const
{
    FolderTree tree(m_fs);
    tree.workers = streamWorkers();
    ScanResult result;
    std::mutex mutex;
    const Path start = CAIRN_TRY(startOfScan(tree, path));
    Walk walk(tree, task, [&](RunParts parts, FolderTree& ownTree, const Task& ownTask) -> Result<> {
        // Climbing to the run around `path` must not bring in the other runs that lie in that one.
        if (!isWithin(parts.path, path) && !isWithin(start, parts.path)) {
            const std::scoped_lock lock(mutex);
            moveInto(result.links, parts.links);
            return {};
        }
        Run run = CAIRN_TRY(assembleRun(ownTree, std::move(parts), depth, m_facts, ownTask)).run;
        if (receiver) {
            receiver(run);
        } else {
            const std::scoped_lock lock(mutex);
            result.runs.push_back(std::move(run));
        }
        return {};
    });
    walk.focus = depth == Depth::Names ? path : Path();
    RunParts rest = CAIRN_TRY(walk.run(start));
    result.problems = std::move(rest.problems);
    moveInto(result.links, rest.links);
    if (const Path above = rest.path.parent_path(); above != rest.path)
        std::ranges::move(linksIn(tree, above), std::back_inserter(result.links));

    std::ranges::sort(result.runs, naturalLess, [](const Run& run) { return std::string_view(run.path.native()); });
    return result;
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
    CAIRN_TRY(walk.run(start));
    if (!found)
        return fail(ErrorKind::NotFound, path, "no checkpoints were found there");
    if (count > 1 && found->path != start)
        return fail(ErrorKind::NotFound, path, "it holds {} runs; name one of them", count);
    return assembleRun(tree, std::move(*found), depth, m_facts, task);
}

Result<std::vector<Path>> Scanner::findStateOwners(const Path& path, Task& task) const
{
    FolderTree tree(m_fs);
    std::set<Path> homes;
    Walk walk(tree, task, [&](const RunParts& parts, FolderTree&, const Task&) {
        if (const Path home = parts.holdings.front().layout->homeOf(parts.path); tree.find(home, stateFolderName))
            homes.insert(home);
        return Result<>();
    });
    walk.focus = path;
    const auto start = startOfScan(tree, path);
    if (!start.failedAs(ErrorKind::NotFound) || !m_fs.stat(path))
        CAIRN_TRY(walk.run(CAIRN_TRY(start)));
    else if (const Path home = surroundingsOf(tree, path.parent_path()).home; tree.find(home, stateFolderName))
        homes.insert(home); // of a file that is no checkpoint
    homes.insert(walk.stateOwners.begin(), walk.stateOwners.end());
    return std::vector(homes.begin(), homes.end());
}

} // namespace cairn
