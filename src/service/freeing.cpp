// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "base/users.h"
#include "codec/pack/container.h"
#include "operations/archive/checking.h"
#include "operations/compress/orphans.h"
#include "policy/leaderboard.h"
#include "service/planner.h"

#include "catalog/state/archived.h"
#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

std::vector<Path> foldersOf(const Path& first, std::vector<Path> more)
{
    more.insert(more.begin(), first);
    return more;
}

/// An owner whom no run has is more likely a slip than a wish.
void noteUnknownOwner(const Scope& scope, const std::set<std::string>& owners, Plan& plan)
{
    if (!scope.owner.empty() && !owners.contains(scope.owner) && !parseInteger(scope.owner))
        plan.note(NoticeCode::OutOfScope, fmt::format("No run there belongs to {}. The owners are: {}.", scope.owner,
                                                      join({owners.begin(), owners.end()}, ", ")));
}

std::vector<PlanItem> displacedAt(const Workspace& workspace, const Path& path, Task& task)
{
    const Path place = workspace.locator.real(path).value_or(Path());
    std::vector<PlanItem> lines;
    if (place.empty())
        return lines;
    for (const Run& run : workspace.scanner.scan(place, Depth::Names, task).value_or(ScanResult()).runs) {
        for (const Checkpoint& archived : findDisplaced(workspace.fs, run)) {
            const std::string why =
                fmt::format("another checkpoint has its name now; name {} to recall it elsewhere", archived.archived);
            if (isWithin(archived.path, place))
                lines.push_back({archived.path, archived.bytes, {{Why::Other, why}}});
        }
    }
    return lines;
}

} // namespace

Result<std::vector<Run>> Planner::runsToPrune(const Path& folder, bool takesNested, std::vector<PlanItem>& barred)
{
    const Path real = CAIRN_TRY(m_locator.real(folder));
    ScanResult scanned = CAIRN_TRY(m_workspace.scanner.scan(real, Depth::Deep, m_task));
    std::vector<Run>& runs = scanned.runs;
    m_context.links.add(scanned.links);

    const bool isFolder = realFolderOf(m_workspace, real) == real;
    for (const Run& run : runs) {
        // The rules could remove the very folder that was named, or its neighbours.
        if (const Checkpoint* whole = run.owner(real); whole && whole->path != real && isFolder)
            return fail(ErrorKind::Refused, folder, "it is only a part of {}; to prune that run, name {}",
                        whole->path.native(), run.path.native());
        m_context.links.add(referencesOutOf(run));
    }
    if (!takesNested && !runs.empty() && isWithin(runs.back().shownAs(runs.back().path), runs.front().path))
        runs.resize(1);
    std::ranges::move(takeBarred(runs, real), std::back_inserter(barred));
    return std::move(runs);
}

Result<Plan> Planner::plan(const PruneRequest& request)
{
    const RetentionRules& rules = request.rules;
    CAIRN_TRY(checkRules(rules));
    CAIRN_TRY(narrowTo(request.scope, rules.needsSuccessor ? Excluded::MayBeGone : Excluded::MustExist));
    const std::vector<Path> folders = foldersOf(request.folder, request.more);
    addLinks({}, folders);

    std::vector<Path> reals;
    std::vector<Run> runs;
    std::vector<PlanItem> passed;
    std::set<Path> seen;
    std::set<std::string> owners;
    for (const Path& folder : folders) {
        reals.push_back(CAIRN_TRY(m_locator.real(folder)));
        for (Run& run : CAIRN_TRY(runsToPrune(folder, rules.nestedRuns, passed))) {
            owners.insert(run.user);
            if (seen.insert(run.path).second)
                runs.push_back(std::move(run));
        }
    }
    if (runs.empty() && passed.empty())
        return fail(ErrorKind::NotFound, request.folder, "no checkpoints were found there");
    std::ranges::move(takeOutOfScope(runs), std::back_inserter(passed));

    Plan plan = runs.empty() ? Plan(Operation::Prune) : CAIRN_TRY(planPrune(reals, runs, rules, m_context));
    std::ranges::move(passed, std::back_inserter(plan.skipped));
    noteUnknownOwner(request.scope, owners, plan);

    const Path& real = reals[0];
    const auto reachesOutside = [&](const PlanItem& item) {
        return std::ranges::any_of(item.parts, [&](const Path& part) { return !isWithin(part, real); });
    };
    if (reals.size() == 1 && runs.size() == 1 && isWithin(real, runs[0].path)
        && std::ranges::any_of(plan.items, reachesOutside))
        plan.note(NoticeCode::RemovesWholeSaves, fmt::format("{} is part of the run {}, whose saves are removed whole.",
                                                             nameOf(real), runs[0].path.native()));
    for (const Run& run : runs) {
        if (rules.metric.name.empty() && rules.thinsOut() && !plan.items.empty())
            noteUnrankedEvaluations(m_fs, run, plan);
    }
    if (rules.hasBudget())
        noteOrphans(runs, plan);
    return complete(std::move(plan), rivalsIn(runs), folders);
}

/// A folder that has the state of several runs is left out if any of them is.
Result<std::map<Path, Reason>> Planner::ownersOutOfScope(const std::vector<Path>& owners,
                                                         const std::vector<Path>& folders, const Scope& scope)
{
    std::map<Path, std::vector<Run>> byHome;
    for (const Path& folder : scope.owner.empty() && !scope.idleSeconds ? std::vector<Path>() : folders) {
        for (const Run& run : CAIRN_TRY(scanAll(m_workspace, folder, Depth::Names, m_task)).runs) {
            const Run facts{.path = run.path, .modified = run.modified, .user = run.user};
            byHome[run.home].push_back(facts);
            for (const Mount& mount : run.mounts)
                byHome[mount.home].push_back(facts);
        }
    }
    std::map<Path, Reason> spared;
    for (const Path& owner : owners) {
        const FileInfo info = CAIRN_TRY(m_fs.stat(owner));
        byHome.try_emplace(owner,
                           std::vector{Run{.path = owner, .modified = info.modified, .user = userNamed(info.owner)}});
        for (const Run& run : byHome[owner]) {
            if (const auto reason = m_context.scope.against(run))
                spared.emplace(owner, *reason);
        }
    }
    return spared;
}

Result<Plan> Planner::plan(const EmptyTrashRequest& request)
{
    CAIRN_TRY(narrowTo(request.scope, Excluded::MayBeGone));
    std::vector<Path> folders = foldersOf(request.folder, request.more);
    if (!request.linkedRun.empty())
        folders.push_back(request.linkedRun);
    auto [owners, strays] = CAIRN_TRY(findStateOwners(m_workspace, folders, m_task));
    const std::map<Path, Reason> spared = CAIRN_TRY(ownersOutOfScope(owners, folders, request.scope));
    Plan plan = CAIRN_TRY(planEmptyTrash(m_fs, owners, request.limit, spared, m_context.scope, m_task));
    std::erase_if(strays, [&](const Path& stray) { return spared.contains(stray); });
    plan.strays = std::move(strays);

    for (const Path& given : request.limit ? std::vector<Path>() : request.scope.exclude) {
        const Path place = m_locator.place(given);
        const auto isNamed = [&](const PlanItem& item) {
            return isWithin(item.path, place) || isWithin(place, item.path);
        };
        if (!CAIRN_TRY(exists(m_fs, place)) && std::ranges::none_of(plan.skipped, isNamed))
            return fail(ErrorKind::NotFound, given, "it is to be excluded, but is neither there nor in the trash");
    }
    const auto hasPacks = [&](const Path& owner) { return exists(m_fs, pack::storeOf(owner)).value_or(false); };
    if (!request.limit && std::ranges::any_of(owners, hasPacks))
        noteOrphans(scanAll(m_workspace, request.folder, Depth::Names, m_task).value_or(ScanResult()).runs, plan);
    return plan;
}

Result<Plan> Planner::plan(const ArchiveRequest& request)
{
    CAIRN_TRY(ArchiveLocation::parse(request.target));
    CAIRN_TRY(narrowTo(request.scope));
    return planForPaths(request.paths, [&](const auto& selections, const auto& context) {
        return planArchive(selections, request, context);
    });
}

Result<Plan> Planner::plan(RecallRequest request)
{
    CAIRN_TRY(narrowTo(request.scope, Excluded::MayBeGone));
    if (!request.to.empty())
        request.to = CAIRN_TRY(futurePath(m_fs, request.to));

    std::vector<Selection> known;
    std::vector<Path> unknown;
    std::vector<PlanItem> displaced;
    for (const Path& path : request.paths) {
        const bool isInArchive = ArchiveLocation::namesRemote(path.native()) || liesInArchive(absolutePath(path));
        if (!isInArchive)
            std::ranges::move(displacedAt(m_workspace, path, m_task), std::back_inserter(displaced));
        const Result<> selected = isInArchive ? Result<>() : addArchivedAt(m_workspace, path, known, m_task);
        if (selected.failedAs(ErrorKind::NotFound) && !request.from.empty())
            unknown.push_back(m_locator.place(path));
        else if (isInArchive || (!selected && namesArchive(m_fs, path)))
            unknown.push_back(path);
        else if (!selected.failedAs(ErrorKind::NotFound) || !statTarget(m_fs, path))
            CAIRN_TRY(selected);
    }
    return planFor(std::move(known), {}, [&](const auto& selections, const auto& context) {
        auto plan = planRecall(selections, unknown, request, context);
        if (plan)
            std::ranges::move(displaced, std::back_inserter(plan->skipped));
        return plan;
    });
}

Result<Plan> Planner::plan(const DeduplicateRequest& request)
{
    CAIRN_TRY(narrowTo(request.scope));
    const Path folder = CAIRN_TRY(m_fs.resolve(CAIRN_TRY(realFolderOf(m_workspace, request.folder))));
    const Duplicates duplicates = CAIRN_TRY(m_workspace.duplicates.find(folder, m_task));
    const ScanResult scanned =
        CAIRN_TRY(scanAll(m_workspace, folder, request.removes ? Depth::Deep : Depth::Names, m_task));
    addLinks({}, {request.folder});
    m_context.links.add(scanned.links);
    for (const Run& run : scanned.runs)
        m_context.links.add(referencesOutOf(run));
    return complete(planDeduplicate(duplicates, scanned.runs, request, m_context), rivalsIn(scanned.runs),
                    {request.folder});
}

} // namespace cairn
