// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/walk.h"

#include "base/parallel.h"
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/linkedlogs.h"
#include "catalog/scan/links.h"
#include "catalog/scan/runfinder.h"
#include "catalog/state/archived.h"
#include "catalog/state/runstate.h"
#include "metrics/logs.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace cairn {
namespace {

template <typename T>
void append(std::vector<T>& to, std::vector<T>& from)
{
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
}

void absorb(RunParts& parts, RunParts inner)
{
    parts.bytes += inner.bytes;
    append(parts.holdings, inner.holdings);
    append(parts.links, inner.links);
    append(parts.problems, inner.problems);
    append(parts.dangling, inner.dangling);
    append(parts.mounts, inner.mounts);
    append(parts.logFolders, inner.logFolders);
}

} // namespace

Walk::Walk(FolderTree& tree, Task& task, Receiver receiver)
    : m_tree(tree)
    , m_task(task)
    , m_receiver(std::move(receiver))
{
}

Result<> Walk::followLinks(const std::function<bool(const Link&)>& isWanted, RunParts& rest)
{
    const Path top = rest.path;
    focus.clear();
    while (!m_doors.empty()) {
        std::vector<Link> doors = std::exchange(m_doors, {});
        // A folder comes before those in it, and under its own name before an alias such as `latest`.
        std::ranges::sort(doors, {}, [](const Link& door) {
            const bool isAlias = door.path.filename() != door.target.filename();
            return std::tuple(door.target, isAlias, copyKindOf(nameOf(door.path)).has_value(), door.path);
        });
        for (const Link& door : doors) {
            if (isWithin(top, door.target) || wasWalked(door.target) || !isWanted(door))
                continue;
            const Path start = runAround(m_tree, door.target);
            // A link to one save, such as the model that a run began from, does not bring in its run.
            if (start != door.target && !findHolding(m_tree, door.target))
                continue;
            m_via = door;
            absorb(rest, CAIRN_TRY(run(start)));
        }
    }
    return {};
}

bool Walk::isInFocus(const Path& folder) const
{
    return focus.empty() || isWithin(focus, folder) || isWithin(folder, focus);
}

bool Walk::wasWalked(const Path& folder) const
{
    for (Path above = folder; above.has_relative_path(); above = above.parent_path()) {
        if (m_walked->contains(above))
            return true;
    }
    return m_walked->contains("/");
}

Result<RunParts> Walk::run(const Path& start)
{
    RunParts rest = CAIRN_TRY(visit(start, Seeks::Runs));
    for (Holding& holding : std::exchange(rest.holdings, {})) // their run begins above the start
        CAIRN_TRY(deliver({runOf(m_tree, holding), {holding}}));
    CAIRN_TRY(deliverUnsaved(std::exchange(rest.logFolders, {})));
    m_walked->insert(start);
    return rest;
}

Result<RunParts> Walk::visit(const Path& folder, Seeks seeks)
{
    CAIRN_TRY(m_task.check());
    RunParts parts{folder};
    if (const auto& problem = m_tree.problem(folder))
        parts.problems.push_back(*problem);
    std::set<std::string> owned{std::string(keptFolderName)};
    if (auto holding = seeks == Seeks::Nothing ? std::nullopt : findHolding(m_tree, folder)) {
        for (const Checkpoint& checkpoint : holding->checkpoints)
            owned.insert(nameOf(checkpoint.path));
        for (const Leftover& leftover : holding->leftovers)
            owned.insert(nameOf(leftover.path));
        parts.holdings.push_back(std::move(*holding));
    }
    FolderLinks links = linksIn(m_tree, folder);
    parts.links = std::move(links.links);
    parts.dangling = std::move(links.dangling);

    const std::size_t runsBefore = m_runs;
    std::vector<Path> others; // the folders that may hold runs
    for (const DirEntry& entry : m_tree.list(folder)) {
        parts.bytes += entry.info.type == FileType::File ? entry.info.size : 0;
        if (entry.name == stateFolderName && seeks != Seeks::Saves)
            stateOwners.push_back(folder);
        if (!isWorthEntering(entry))
            continue;
        const Path inner = folder / entry.name;
        if (!isInFocus(inner) || m_walked->contains(inner))
            continue;
        if (seeks == Seeks::Nothing || owned.contains(entry.name))
            absorb(parts, CAIRN_TRY(visit(inner, Seeks::Nothing)));
        else if (seeks == Seeks::Runs)
            others.push_back(inner);
        else // a run behind a mount is one of its own, and goes by its real path
            m_doors.push_back({inner, m_tree.fs().resolve(inner).value_or(inner)});
    }
    if (seeks != Seeks::Runs)
        return parts;
    CAIRN_TRY(
        m_tree.withWorkersFor(others.size(), [&](std::size_t workers) { return visitAll(others, workers, parts); }));
    CAIRN_TRY(visitLinks(links.folders, owned, parts));
    CAIRN_TRY(deliverOwn(parts, m_runs != runsBefore));
    if (parts.holdings.empty())
        m_tree.forgetBeneath(folder);
    return parts;
}

Result<> Walk::visitAll(const std::vector<Path>& folders, std::size_t workers, RunParts& parts)
{
    if (workers == 1) {
        for (const Path& folder : folders)
            absorb(parts, CAIRN_TRY(visit(folder, Seeks::Runs)));
        return {};
    }
    std::deque<FolderTree> trees;
    std::deque<Task> tasks;
    std::deque<Walk> walks;
    for (std::size_t worker = 0; worker < workers; ++worker) {
        Task& task = worker == 0 ? m_task : tasks.emplace_back(m_task.quiet());
        Walk& walk = walks.emplace_back(trees.emplace_back(m_tree.fs(), &m_tree), task, m_receiver);
        walk.focus = focus;
        walk.findsUnsavedRuns = findsUnsavedRuns;
        walk.m_via = m_via;
        walk.m_walked = m_walked;
    }
    std::vector<RunParts> found(folders.size());
    CAIRN_TRY(runInAnyOrder(folders.size(), workers, [&](std::size_t job, std::size_t worker) -> Result<> {
        found[job] = CAIRN_TRY(walks[worker].visit(folders[job], Seeks::Runs));
        return {};
    }));
    for (RunParts& inner : found)
        absorb(parts, std::move(inner));
    for (Walk& walk : walks) {
        m_runs += walk.m_runs;
        append(stateOwners, walk.stateOwners);
        append(m_doors, walk.m_doors);
        m_claimedFolders.merge(walk.m_claimedFolders);
    }
    return {};
}

Result<> Walk::visitLinks(const std::vector<Link>& links, const std::set<std::string>& owned, RunParts& parts)
{
    for (const Link& link : links) {
        if (owned.contains(nameOf(link.path)) || !isInFocus(link.path))
            continue;
        auto mount = mountAt(m_tree, link.path);
        if (mount && std::ranges::count(parts.mounts, mount->target, &Mount::target) == 0) {
            absorb(parts, CAIRN_TRY(visit(link.path, Seeks::Saves)));
            parts.mounts.push_back(std::move(*mount));
        } else if (!mount && !leadsToInput(link.path)) {
            const Path shown = m_via.path.empty() ? link.path : rebased(link.path, m_via.target, m_via.path);
            m_doors.push_back({shown, link.target});
        }
    }
    return {};
}

/// Hands over the run that the folder is, if it is one, and leaves in `parts` what belongs further up.
Result<> Walk::deliverOwn(RunParts& parts, bool hasRunsBeneath)
{
    const Path folder = parts.path;
    const auto foreign =
        std::ranges::stable_partition(parts.holdings, [&](const Holding& h) { return runOf(m_tree, h) == folder; });
    if (foreign.begin() != parts.holdings.begin()) {
        RunParts rest{folder, {std::move_iterator(foreign.begin()), std::move_iterator(foreign.end())}};
        parts.holdings.erase(foreign.begin(), foreign.end());
        return deliver(std::exchange(parts, std::move(rest)));
    }
    if (!parts.holdings.empty() || hasRunsBeneath)
        return {};
    // Where several experiments have a log each, one above them is their summary.
    if (findsUnsavedRuns && parts.logFolders.size() < 3 && showsTraining(m_tree, folder))
        parts.logFolders = {folder};
    if (!m_tree.find(folder, stateFolderName))
        return {};
    // A run whose checkpoints have all gone still has its curves, its kept copies, its packs or its archive.
    const bool hasPacks = !m_tree.list(stateFolder(folder) / "packs").empty();
    const bool hasArchive = !m_tree.list(archivedFolder(folder)).empty();
    if (!hasPacks && !hasArchive && !m_tree.find(folder, keptFolderName) && logsOf(m_tree, folder).empty())
        return {};
    parts.holdings.push_back({folder, &plainLayout()});
    return deliver(std::exchange(parts, {folder}));
}

Result<> Walk::deliver(RunParts parts)
{
    // The folder with the most checkpoints gives the run its layout.
    std::ranges::stable_sort(parts.holdings, std::greater(), [](const Holding& h) { return h.checkpoints.size(); });
    parts.logs = logsOfRun(m_tree, parts.path, *parts.holdings.front().layout);
    for (const Holding& holding : parts.holdings) {
        for (const Path& log : holding.logs) {
            const bool isOfAnotherRun = log.parent_path() != holding.folder && log.parent_path() != parts.path
                                        && findHolding(m_tree, log.parent_path());
            if (isOfAnotherRun || std::ranges::count(parts.logs, log) > 0)
                continue;
            if (isLog(m_tree.fs(), log) || printsMetrics(m_tree.fs(), log, parts.linePatterns()))
                parts.logs.push_back(log);
        }
    }
    const bool looksFurther = focus.empty() && !parts.holdings.front().layout->keepsOwnLog();
    if (parts.logs.empty() && looksFurther)
        parts.logs = logsElsewhere(m_tree, parts.path);
    for (const Path& log : parts.logs) {
        if (!isWithin(log, parts.path))
            m_claimedFolders.insert({log.parent_path(), log.parent_path().parent_path()});
    }
    if (parts.logs.empty() && looksFurther)
        parts.logs = outputOfRun(m_tree, parts.path, parts.linePatterns());
    parts.via = m_via;
    m_task.describe("Reading " + nameOf(parts.path));
    ++m_runs;
    return m_receiver(std::move(parts), m_tree, m_task);
}

Result<> Walk::deliverUnsaved(const std::vector<Path>& folders)
{
    for (const Path& folder : folders) {
        if (m_claimedFolders.contains(folder))
            continue;
        RunParts parts{folder, {{folder, &plainLayout()}}};
        parts.isOnlyLogs = true;
        for (const TreeEntry& file : m_tree.filesUnder(folder))
            parts.bytes += file.info.size;
        CAIRN_TRY(deliver(std::move(parts)));
    }
    return {};
}

} // namespace cairn
