// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/apply.h"
#include "actions/orphans.h"
#include "actions/strays.h"
#include "catalog/runstate.h"
#include "codec/pack/container.h"
#include "workspace/private.h"

namespace cairn {
namespace {

std::vector<Path> aimsOf(const Path& folder, const Path& run)
{
    return run.empty() ? std::vector{folder} : std::vector{folder, run};
}

std::vector<const Run*> pointersTo(const std::vector<Run>& runs)
{
    std::vector<const Run*> pointers(runs.size());
    std::ranges::transform(runs, pointers.begin(), [](const Run& run) { return &run; });
    return pointers;
}

/// Takes out the runs that a change aimed at `aim` may not reach, and returns their lines.
std::vector<PlanItem> takeBarred(std::vector<Run>& runs, const Path& aim)
{
    std::vector<PlanItem> barred;
    for (const Run& run : runs) {
        if (const Path* link = barringLink(run, aim))
            barred.push_back(itemBehindLink(run, *link));
    }
    std::erase_if(runs, [&](const Run& run) { return barringLink(run, aim) != nullptr; });
    return barred;
}

} // namespace

Result<Plan> Workspace::planPrune(const Path& folder, const RetentionRules& rules, const ChangeOptions& options,
                                  Task& task) const
{
    CAIRN_TRY(checkRules(rules));
    ScanResult scanned = CAIRN_TRY(m_private->scanSome(folder, task));
    std::vector<Run>& runs = scanned.runs;
    PlanContext context = m_private->context({}, {folder}, options, task);
    context.links.add(scanned.links);
    const Path real = CAIRN_TRY(realPath(folder));
    for (const Run& run : runs) {
        // The rules could remove the very folder that was named, or its neighbours.
        if (const Checkpoint* whole = run.owner(real); whole && whole->path != real && realFolder(real) == real)
            return fail(ErrorKind::Refused, folder, "it is only a part of {}; to prune that run, name {}",
                        whole->path.native(), run.path.native());
        context.links.add(referencesOutOf(run));
    }
    if (!rules.nestedRuns && isWithin(runs.back().shownAs(runs.back().path), runs.front().path))
        runs.resize(1);
    std::vector<PlanItem> barred = takeBarred(runs, real);
    Plan plan = runs.empty() ? Plan{Operation::Prune} : CAIRN_TRY(cairn::planPrune(real, runs, rules, context));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    const auto reachesOutside = [&](const PlanItem& item) {
        return std::ranges::any_of(item.parts, [&](const Path& part) { return !isWithin(part, real); });
    };
    if (runs.size() == 1 && isWithin(real, runs[0].path) && std::ranges::any_of(plan.items, reachesOutside))
        plan.notes.push_back(fmt::format("{} is part of the run {}, whose saves are removed whole.", nameOf(real),
                                         runs[0].path.native()));
    if (rules.hasBudget())
        noteOrphans(runs, plan);
    return m_private->complete(options, task, std::move(plan), pointersTo(runs), {folder});
}

Result<Plan> Workspace::planRemove(const std::vector<Path>& checkpoints, const RemoveOptions& remove,
                                   const ChangeOptions& options, Task& task) const
{
    return m_private->planFor(
        CAIRN_TRY(m_private->selectWhole(checkpoints, Depth::Deep, task)), checkpoints, options, task,
        [&](const auto& selections, const auto& context) { return cairn::planRemove(selections, remove, context); });
}

Result<Plan> Workspace::planRepair(const Path& folder, bool permanent, const ChangeOptions& options, Task& task) const
{
    const Path real = CAIRN_TRY(realFolder(folder));
    std::vector<Run> runs = CAIRN_TRY(scan(real, Depth::Deep, task)).runs;
    std::vector<PlanItem> barred = takeBarred(runs, real);
    Plan plan = CAIRN_TRY(cairn::planRepair(real, runs, permanent, m_private->context(options, task)));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    return m_private->complete(options, task, std::move(plan), pointersTo(runs), {folder});
}

Result<Plan> Workspace::planPromote(const Path& checkpoint, const PromoteOptions& promote, const ChangeOptions& options,
                                    Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun({checkpoint}, Depth::Deep, task));
    const Run& run = selection.run;
    return m_private->complete(
        options, task,
        cairn::planPromote(run, *run.find(selection.paths[0]), promote, m_private->context(options, task)), {&run},
        {checkpoint});
}

Result<Plan> Workspace::planCompress(const std::vector<Path>& paths, const CompressOptions& compress,
                                     const ChangeOptions& options, Task& task) const
{
    return m_private->planFor(CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task)), paths, options, task,
                              [&](const auto& selections, const auto& context) {
                                  return cairn::planCompress(selections, compress, context);
                              });
}

Result<Plan> Workspace::planStrip(const std::vector<Path>& paths, bool force, bool permanent,
                                  const ChangeOptions& options, Task& task) const
{
    return m_private->planFor(CAIRN_TRY(m_private->locator.select(paths, Depth::Deep, task)), paths, options, task,
                              [&](const auto& selections, const auto& context) {
                                  return cairn::planStrip(selections, force, permanent, context);
                              });
}

Result<Plan> Workspace::planRestore(const std::vector<Path>& paths, const ChangeOptions& options, Task& task) const
{
    return m_private->planFor(CAIRN_TRY(m_private->selectWithOrphans(paths, task)), paths, options, task,
                              cairn::planRestore);
}

Result<Plan> Workspace::planDropOrphans(const std::vector<Path>& paths, Task& task) const
{
    return m_private->planFor(CAIRN_TRY(m_private->selectWithOrphans(paths, task)), paths, {}, task,
                              cairn::planDropOrphans);
}

Result<Plan> Workspace::planPin(const std::vector<Path>& checkpoints, bool pinned, const ChangeOptions& options,
                                Task& task) const
{
    const auto mayHavePinned = [](const Run& run, const Path& place) {
        const Path pin = run.path / stateKey(run.path, place);
        return isWithin(place, run.path) || std::ranges::count(run.lostPins, absolutePath(pin)) > 0;
    };
    const bool isGone = !pinned && !checkpoints.empty() && !statTarget(m_private->fs, checkpoints[0]);
    Selection selection = CAIRN_TRY(isGone ? m_private->selectAbsent(checkpoints[0], mayHavePinned, task)
                                           : m_private->selectInOneRun(checkpoints, Depth::Shallow, task));
    for (std::size_t i = 1; isGone && i < checkpoints.size(); ++i)
        selection.paths.push_back(m_private->locator.place(checkpoints[i]));
    Plan plan = CAIRN_TRY(cairn::planPin(selection.run, selection.paths, pinned, m_private->context(options, task)));
    if (isGone && plan.isEmpty())
        return fail(ErrorKind::NotFound, checkpoints[0], "it is neither there nor pinned");
    return m_private->complete(options, task, std::move(plan), {&selection.run}, {});
}

Result<Plan> Workspace::planKeep(const std::vector<Path>& checkpoints, const ChangeOptions& options, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun(checkpoints, Depth::Deep, task));
    return m_private->complete(options, task,
                               cairn::planKeep(selection.run, selection.paths, m_private->context(options, task)),
                               {&selection.run}, checkpoints);
}

Result<Plan> Workspace::planNote(const Path& checkpoint, const std::string& text, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun({checkpoint}, Depth::Names, task));
    return m_private->complete({}, task, cairn::planNote(m_private->fs, selection.run, selection.paths[0], text),
                               {&selection.run}, {});
}

Result<Plan> Workspace::planMark(const std::vector<Path>& checkpoints, std::optional<bool> areSaves, Task& task) const
{
    const Selection selection = CAIRN_TRY(m_private->selectInOneRun(checkpoints, Depth::Shallow, task));
    return m_private->complete({}, task, cairn::planMark(m_private->fs, selection.run, selection.paths, areSaves),
                               {&selection.run}, {});
}

Result<Plan> Workspace::planRank(const Path& path, const MetricChoice& choice, Task& task) const
{
    const Run found = CAIRN_TRY(run(path, Depth::Deep, task)).run;
    return m_private->complete({}, task, cairn::planRank(m_private->fs, found, choice), {&found}, {});
}

Result<Plan> Workspace::planUndo(const Path& folder, Task& task, const Path& run) const
{
    auto [owners, strays] = CAIRN_TRY(m_private->stateOwners(aimsOf(folder, run), task));
    Plan plan = CAIRN_TRY(cairn::planUndo(m_private->fs, folder, owners, task));
    plan.strays = std::move(strays);
    return plan;
}

Result<Plan> Workspace::planEmptyTrash(const Path& folder, Task& task, std::optional<std::uint64_t> limit,
                                       const Path& run) const
{
    auto [owners, strays] = CAIRN_TRY(m_private->stateOwners(aimsOf(folder, run), task));
    Plan plan = CAIRN_TRY(cairn::planEmptyTrash(m_private->fs, owners, limit, task));
    plan.strays = std::move(strays);
    const auto hasPacks = [&](const Path& owner) {
        return exists(m_private->fs, pack::storeOf(owner)).value_or(false);
    };
    if (!limit && std::ranges::any_of(owners, hasPacks))
        noteOrphans(scan(folder, Depth::Names, task).value_or(ScanResult()).runs, plan);
    return plan;
}

Result<Plan> Workspace::planPutBack(const Path& folder, const std::vector<Path>& items, Task& task,
                                    const Path& run) const
{
    auto [owners, strays] = CAIRN_TRY(m_private->stateOwners(aimsOf(folder, run), task));
    std::vector<Path> paths;
    for (const Path& item : items) { // it is not there, so only the folders that lead to it can be resolved
        const Path place = m_private->locator.place(item);
        const Path there = m_private->locator.nearestFolder(place);
        paths.push_back(rebased(place, there, m_private->fs.resolve(there).value_or(there)));
    }
    Plan plan = CAIRN_TRY(cairn::planPutBack(m_private->fs, owners, paths, task));
    plan.strays = std::move(strays);
    return plan;
}

Outcome Workspace::apply(const Plan& plan, Task& task) const
{
    return applyPlan(m_private->fs, plan, task);
}

Result<> Workspace::remember(const Plan& plan) const
{
    Result<> outcome;
    for (const Memo& memo : plan.memos) {
        Result<> written = makeFolders(m_private->fs, memo.file.parent_path());
        if (written)
            written = writeAtomically(m_private->fs, memo.file, memo.text);
        if (outcome)
            outcome = std::move(written);
    }
    return outcome;
}

Result<> Workspace::recover(const std::vector<Path>& paths, Task& task) const
{
    std::vector<Path> present = paths;
    std::erase_if(present,
                  [&](const Path& path) { return statTarget(m_private->fs, path).failedAs(ErrorKind::NotFound); });
    const auto [owners, strays] = CAIRN_TRY(m_private->stateOwners(present, task));
    Result<> outcome;
    for (const Path& owner : owners) {
        if (Result<> recovered = recoverRun(m_private->fs, owner, task); outcome)
            outcome = std::move(recovered);
    }
    for (const Path& folder : strays) {
        const Result<> moved = moveStateOut(m_private->fs, folder, task);
        task.notify(moved ? describeMove(folder) : describeFailedMove(folder, moved.error()));
    }
    return outcome;
}

} // namespace cairn
