// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/leaderboard.h"
#include "service/planner.h"

#include <algorithm>

namespace cairn {
namespace {

std::vector<Path> aimsOf(const Path& folder, const Path& run)
{
    return run.empty() ? std::vector{folder} : std::vector{folder, run};
}

} // namespace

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
    CAIRN_TRY(narrowTo(request.scope));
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
    CAIRN_TRY(narrowTo(request.scope));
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
