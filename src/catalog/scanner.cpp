// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scanner.h"

#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/names.h"

#include <algorithm>
#include <set>
#include <utility>

namespace cairn {
namespace {

constexpr int maxClimb = 4;
constexpr std::size_t crowdedFolder = 2000;

template <typename T>
void moveInto(std::vector<T>& to, std::vector<T>& from)
{
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
}

/// Decides which run a folder of checkpoints belongs to. It looks only at the folders close by, so that the answer
/// is the same wherever a scan begins.
class RunFinder {
public:
    explicit RunFinder(FolderTree& tree)
        : m_tree(tree)
    {
    }

    Path runOf(const Holding& holding)
    {
        if (holding.layout->keepsOwnLog())
            return holding.folder;
        // A folder in which Cairn keeps state stays the run, even if a log appears above it later.
        Path folder = holding.folder;
        for (int level = 0; level < maxClimb; ++level) {
            if (!logsOf(folder).empty() || m_tree.find(folder, stateFolderName))
                return folder;
            const bool isArtifact = nameOf(folder.parent_path()) == "artifacts"
                                    && m_tree.find(folder.parent_path().parent_path(), "meta.yaml");
            if (!isCheckpointContainer(nameOf(folder)) && !isArtifact
                && !(level == 0 && isOnlyHoldingBesideLog(folder)))
                break;
            folder = folder.parent_path();
        }
        const Path parent = holding.folder.parent_path();
        return isCheckpointContainer(nameOf(holding.folder)) && holdsOnlyCopies(parent) ? parent : holding.folder;
    }

    /// The logs in a folder and in its log folders.
    std::vector<Path> logsOf(const Path& folder)
    {
        std::vector<Path> logs = m_tree.logsIn(folder);
        for (const DirEntry& entry : m_tree.list(folder)) {
            if (entry.info.type == FileType::Folder && isLogContainer(entry.name))
                addLogs(folder / entry.name, 2, logs);
            else if (entry.info.type == FileType::Folder && isOneOf(entry.name, {"train", "validation", "val", "eval"}))
                std::ranges::copy_if(m_tree.logsIn(folder / entry.name), std::back_inserter(logs), [](const Path& log) {
                    return contains(nameOf(log), ".tfevents.");
                }); // all else there is data
        }
        return logs;
    }

    /// The run that `path` is part of, or else `path` itself.
    Path startOfScan(const Path& path)
    {
        // The outermost owner wins: a checkpoint may hold folders that look like checkpoints themselves.
        std::optional<Holding> owner;
        Path folder = path;
        for (int level = 0; level < maxClimb && folder.has_relative_path(); ++level) {
            if (nameOf(folder) == keptFolderName)
                return folder.parent_path();
            folder = folder.parent_path();
            if (auto holding = findHolding(m_tree, folder); holding && holding->owns(path))
                owner = std::move(holding);
        }
        if (!owner)
            owner = findHolding(m_tree, path);
        return owner ? runOf(*owner) : path;
    }

private:
    void addLogs(const Path& folder, int depth, std::vector<Path>& logs)
    {
        // `runs/a/` with checkpoints of its own is another run.
        if (findHolding(m_tree, folder) || std::ranges::any_of(m_tree.list(folder), [](const DirEntry& entry) {
                return entry.info.type == FileType::Folder && isCheckpointContainer(entry.name);
            }))
            return;
        std::ranges::copy(m_tree.logsIn(folder), std::back_inserter(logs));
        for (const DirEntry& entry : m_tree.list(folder)) {
            if (depth > 0 && isWorthEntering(entry))
                addLogs(folder / entry.name, depth - 1, logs);
        }
    }

    /// With no log to go by, a `best.pt` beside `checkpoints/` shows where the run is.
    bool holdsOnlyCopies(const Path& folder)
    {
        if (const auto holding = findHolding(m_tree, folder))
            return std::ranges::none_of(holding->checkpoints, &Checkpoint::isOriginal);
        return std::ranges::any_of(m_tree.list(folder), [](const DirEntry& entry) {
            return entry.info.type == FileType::Link && copyKindOf(entry.name);
        });
    }

    /// Several such folders under one log are the runs of a sweep, and the log is its summary.
    bool isOnlyHoldingBesideLog(const Path& folder)
    {
        const Path parent = folder.parent_path();
        return parent != folder && !m_tree.logsIn(parent).empty()
               && std::ranges::none_of(m_tree.list(parent), [&](const DirEntry& entry) {
                      return isWorthEntering(entry) && parent / entry.name != folder && entry.name != keptFolderName
                             && findHolding(m_tree, parent / entry.name);
                  });
    }

    FolderTree& m_tree;
};

/// Walks down a tree, and hands over each run once all that is beneath it has been seen.
class Walk {
public:
    using Receiver = std::function<Result<>(RunParts)>;

    Walk(FolderTree& tree, Task& task, Receiver receiver)
        : m_tree(tree)
        , m_finder(tree)
        , m_task(task)
        , m_receiver(std::move(receiver))
    {
    }

    /// Returns what belongs to no run.
    Result<RunParts> run(const Path& start)
    {
        RunParts rest = CAIRN_TRY(visit(start, true));
        for (Holding& holding : rest.holdings) // their run begins above the start
            CAIRN_TRY(deliver({m_finder.runOf(holding), {holding}}));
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
                RunParts inner = CAIRN_TRY(visit(folder / entry.name, seeksRuns && !owned.contains(entry.name)));
                parts.bytes += inner.bytes;
                moveInto(parts.holdings, inner.holdings);
                moveInto(parts.links, inner.links);
                moveInto(parts.problems, inner.problems);
            }
        }

        // A run whose checkpoints were all pruned still has its curves.
        if (seeksRuns && parts.holdings.empty() && m_runs == runsBefore && m_tree.find(folder, stateFolderName)
            && (m_tree.find(folder, keptFolderName) || !m_finder.logsOf(folder).empty())) {
            parts.holdings.push_back({folder, &plainLayout()});
            CAIRN_TRY(deliver(std::exchange(parts, {folder})));
        }
        const auto others = std::ranges::stable_partition(
            parts.holdings, [&](const Holding& h) { return m_finder.runOf(h) == folder; });
        if (others.begin() != parts.holdings.begin()) {
            RunParts rest{folder, {std::move_iterator(others.begin()), std::move_iterator(others.end())}};
            parts.holdings.erase(others.begin(), others.end());
            CAIRN_TRY(deliver(std::exchange(parts, std::move(rest))));
        }
        if (parts.holdings.empty())
            m_tree.forgetBeneath(folder);
        return parts;
    }

    Result<> deliver(RunParts parts)
    {
        // The folder with the most checkpoints gives the run its layout.
        std::ranges::stable_sort(parts.holdings, std::greater(), [](const Holding& h) { return h.checkpoints.size(); });
        parts.logs = m_finder.logsOf(parts.path);
        m_task.describe("Reading " + nameOf(parts.path));
        ++m_runs;
        return m_receiver(std::move(parts));
    }

    FolderTree& m_tree;
    RunFinder m_finder;
    Task& m_task;
    Receiver m_receiver;
    std::size_t m_runs = 0;
};

Result<Path> startOfScan(FolderTree& tree, const Path& path)
{
    const FileInfo info = CAIRN_TRY(tree.fs().stat(path));
    Path start = RunFinder(tree).startOfScan(path);
    if (start == path && info.type != FileType::Folder)
        return fail(ErrorKind::NotFound, path, "it is neither a folder nor a checkpoint of a run");
    if (const auto& problem = tree.problem(start))
        return Failure(*problem);
    return start;
}

} // namespace

Result<ScanResult> Scanner::scan(const Path& path, Depth depth, Task& task, const RunObserver& observer) const
{
    FolderTree tree(m_fs);
    ScanResult result;
    Walk walk(tree, task, [&](RunParts parts) -> Result<> {
        result.runs.push_back(CAIRN_TRY(assembleRun(tree, std::move(parts), depth, m_facts, task)).run);
        if (observer)
            observer(result.runs.back());
        return {};
    });
    walk.focus = depth == Depth::Names ? path : Path();
    RunParts rest = CAIRN_TRY(walk.run(CAIRN_TRY(startOfScan(tree, path))));
    result.problems = std::move(rest.problems);
    result.links = std::move(rest.links);
    if (const Path above = rest.path.parent_path(); above != rest.path && tree.list(above).size() < crowdedFolder) {
        for (const DirEntry& entry : tree.list(above)) {
            if (auto target =
                    entry.info.type == FileType::Link ? m_fs.resolve(above / entry.name).value_or(Path()) : Path();
                !target.empty())
                result.links.push_back({above / entry.name, std::move(target)});
        }
    }

    std::ranges::sort(result.runs, naturalLess, [](const Run& run) { return std::string_view(run.path.native()); });
    return result;
}

Result<RunData> Scanner::load(const Path& path, Depth depth, Task& task) const
{
    FolderTree tree(m_fs);
    const Path start = CAIRN_TRY(startOfScan(tree, path));
    std::optional<RunParts> found;
    std::size_t count = 0;
    Walk walk(tree, task, [&](RunParts parts) {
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
    Walk walk(tree, task, [&](const RunParts& parts) {
        if (const Path home = parts.holdings.front().layout->homeOf(parts.path); tree.find(home, stateFolderName))
            homes.insert(home);
        return Result<>();
    });
    walk.focus = path;
    const auto start = startOfScan(tree, path);
    if (!start.failedAs(ErrorKind::NotFound) || !m_fs.stat(path))
        CAIRN_TRY(walk.run(CAIRN_TRY(start)));
    else if (tree.find(path.parent_path(), stateFolderName)) // a file outside any run
        homes.insert(path.parent_path());
    homes.insert(walk.stateOwners.begin(), walk.stateOwners.end());
    return std::vector(homes.begin(), homes.end());
}

} // namespace cairn
