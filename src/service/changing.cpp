// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/runstate.h"
#include "codec/pack/container.h"
#include "operations/compress/orphans.h"
#include "policy/leaderboard.h"
#include "service/planner.h"

#include <algorithm>

namespace cairn {
namespace {

std::vector<Path> aimsOf(const Path& folder, const Path& run)
{
    return run.empty() ? std::vector{folder} : std::vector{folder, run};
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

Result<Plan> Planner::plan(const PruneRequest& request)
{
    const auto& [folder, rules] = request;
    CAIRN_TRY(checkRules(rules));
    ScanResult scanned = CAIRN_TRY(scanSome(m_workspace, folder, m_task));
    std::vector<Run>& runs = scanned.runs;
    addLinks({}, {folder});
    m_context.links.add(scanned.links);
    const Path real = CAIRN_TRY(m_locator.real(folder));
    const bool isFolder = realFolderOf(m_workspace, real) == real;
    for (const Run& run : runs) {
        // The rules could remove the very folder that was named, or its neighbours.
        if (const Checkpoint* whole = run.owner(real); whole && whole->path != real && isFolder)
            return fail(ErrorKind::Refused, folder, "it is only a part of {}; to prune that run, name {}",
                        whole->path.native(), run.path.native());
        m_context.links.add(referencesOutOf(run));
    }
    if (!rules.nestedRuns && isWithin(runs.back().shownAs(runs.back().path), runs.front().path))
        runs.resize(1);

    std::vector<PlanItem> barred = takeBarred(runs, real);
    Plan plan = runs.empty() ? Plan(Operation::Prune) : CAIRN_TRY(planPrune(real, runs, rules, m_context));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    const auto reachesOutside = [&](const PlanItem& item) {
        return std::ranges::any_of(item.parts, [&](const Path& part) { return !isWithin(part, real); });
    };
    if (runs.size() == 1 && isWithin(real, runs[0].path) && std::ranges::any_of(plan.items, reachesOutside))
        plan.note(NoticeCode::RemovesWholeSaves, fmt::format("{} is part of the run {}, whose saves are removed whole.",
                                                             nameOf(real), runs[0].path.native()));
    for (const Run& run : runs) {
        if (rules.metric.name.empty() && rules.thinsOut() && !plan.items.empty())
            noteUnrankedEvaluations(m_fs, run, plan);
    }
    if (rules.hasBudget())
        noteOrphans(runs, plan);
    return complete(std::move(plan), rivalsIn(runs), {folder});
}

Result<Plan> Planner::plan(const RemoveRequest& request)
{
    return planFor(
        CAIRN_TRY(selectWhole(m_workspace, request.checkpoints, Depth::Deep, m_task)), request.checkpoints,
        [&](const auto& selections, const auto& context) { return planRemove(selections, request, context); });
}

Result<Plan> Planner::plan(const RepairRequest& request)
{
    const Path real = CAIRN_TRY(realFolderOf(m_workspace, request.folder));
    std::vector<Run> runs = CAIRN_TRY(scanAll(m_workspace, real, Depth::Deep, m_task)).runs;
    std::vector<PlanItem> barred = takeBarred(runs, real);
    Plan plan = CAIRN_TRY(planRepair(real, runs, request.permanent, m_context));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    return complete(std::move(plan), rivalsIn(runs), {request.folder});
}

Result<Plan> Planner::plan(const PromoteRequest& request)
{
    const Selection selection = CAIRN_TRY(selectInOneRun(m_workspace, {request.checkpoint}, Depth::Deep, m_task));
    const Run& run = selection.run;
    return complete(planPromote(run, *run.find(selection.paths[0]), request, m_context), {&run}, {request.checkpoint});
}

Result<Plan> Planner::plan(const KeepRequest& request)
{
    const Selection selection = CAIRN_TRY(selectInOneRun(m_workspace, request.checkpoints, Depth::Deep, m_task));
    return complete(planKeep(selection.run, selection.paths, m_context), {&selection.run}, request.checkpoints);
}

Result<Plan> Planner::plan(const CompressRequest& request)
{
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planCompress(selections, request, context);
    });
}

Result<Plan> Planner::plan(const RestoreRequest& request)
{
    return planFor(CAIRN_TRY(selectWithOrphans(m_workspace, request.paths, m_task)), request.paths, planRestore);
}

Result<Plan> Planner::plan(const DropOrphansRequest& request)
{
    return planFor(CAIRN_TRY(selectWithOrphans(m_workspace, request.paths, m_task)), request.paths, planDropOrphans);
}

Result<Plan> Planner::plan(const StripRequest& request)
{
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planStrip(selections, request, context);
    });
}

Result<Plan> Planner::plan(const PinRequest& request)
{
    const auto& [checkpoints, pinned] = request;
    const auto mayHavePinned = [](const Run& run, const Path& place) {
        const Path pin = run.path / stateKey(run.path, place);
        return isWithin(place, run.path) || std::ranges::count(run.lostPins, absolutePath(pin)) > 0;
    };
    const bool isGone = !pinned && !checkpoints.empty() && !statTarget(m_fs, checkpoints[0]);
    Selection selection = CAIRN_TRY(isGone ? selectAbsent(m_workspace, checkpoints[0], mayHavePinned, m_task)
                                           : selectInOneRun(m_workspace, checkpoints, Depth::Shallow, m_task));
    for (std::size_t i = 1; isGone && i < checkpoints.size(); ++i)
        selection.paths.push_back(m_locator.place(checkpoints[i]));
    Plan plan = CAIRN_TRY(planPin(selection.run, selection.paths, pinned, m_context));
    if (isGone && plan.isEmpty())
        return fail(ErrorKind::NotFound, checkpoints[0], "it is neither there nor pinned");
    return complete(std::move(plan), {&selection.run}, {});
}

Result<Plan> Planner::plan(const NoteRequest& request)
{
    const Selection selection = CAIRN_TRY(selectInOneRun(m_workspace, {request.checkpoint}, Depth::Names, m_task));
    return complete(planNote(m_fs, selection.run, selection.paths[0], request.text), {&selection.run}, {});
}

Result<Plan> Planner::plan(const MarkRequest& request)
{
    const Selection selection = CAIRN_TRY(selectInOneRun(m_workspace, request.checkpoints, Depth::Shallow, m_task));
    return complete(planMark(m_fs, selection.run, selection.paths, request.areSaves), {&selection.run}, {});
}

Result<Plan> Planner::plan(const RankRequest& request)
{
    const Run run = CAIRN_TRY(loadRun(m_workspace, request.run, Depth::Deep, m_task)).run;
    return complete(planRank(m_fs, run, request.metric), {&run}, {});
}

Result<Plan> Planner::plan(const UndoRequest& request)
{
    auto [owners, strays] = CAIRN_TRY(findStateOwners(m_workspace, aimsOf(request.folder, request.linkedRun), m_task));
    Plan plan = CAIRN_TRY(planUndo(m_fs, request.folder, owners, m_task));
    plan.strays = std::move(strays);
    return plan;
}

Result<Plan> Planner::plan(const EmptyTrashRequest& request)
{
    auto [owners, strays] = CAIRN_TRY(findStateOwners(m_workspace, aimsOf(request.folder, request.linkedRun), m_task));
    Plan plan = CAIRN_TRY(planEmptyTrash(m_fs, owners, request.limit, m_task));
    plan.strays = std::move(strays);
    const auto hasPacks = [&](const Path& owner) { return exists(m_fs, pack::storeOf(owner)).value_or(false); };
    if (!request.limit && std::ranges::any_of(owners, hasPacks))
        noteOrphans(scanAll(m_workspace, request.folder, Depth::Names, m_task).value_or(ScanResult()).runs, plan);
    return plan;
}

Result<Plan> Planner::plan(const PutBackRequest& request)
{
    auto [owners, strays] = CAIRN_TRY(findStateOwners(m_workspace, aimsOf(request.folder, request.linkedRun), m_task));
    std::vector<Path> paths;
    for (const Path& item : request.items) { // it is not there, so only the folders that lead to it can be resolved
        const Path place = m_locator.place(item);
        const Path there = m_locator.nearestFolder(place);
        paths.push_back(rebased(place, there, m_fs.resolve(there).value_or(there)));
    }
    Plan plan = CAIRN_TRY(planPutBack(m_fs, owners, paths, m_task));
    plan.strays = std::move(strays);
    return plan;
}

} // namespace cairn
