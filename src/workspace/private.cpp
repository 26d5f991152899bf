// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/private.h"

#include "actions/surroundings.h"
#include "actions/trash.h"
#include "catalog/packledger.h"
#include "catalog/runstate.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

namespace cairn {

PlanItem itemBehindLink(const Run& run, const Path& link)
{
    const std::string why =
        fmt::format("it lies behind the link {}; to change it, name the run or the link", link.native());
    return {run.shownAs(run.path), run.bytes, {{Why::Other, why}}};
}

PlanContext Workspace::Private::context(const std::vector<Selection>& selections, const std::vector<Path>& given,
                                        const ChangeOptions& options, Task& task)
{
    PlanContext made = context(options, task);
    for (const Selection& selection : selections) {
        made.links.add(referencesOutOf(selection.run));
        made.links.add(selection.outsideLinks);
    }
    std::set<Path> followed;
    for (const Path& path : given) {
        if (const auto link = locator.linkFollowed(path); link && followed.insert(link->path).second)
            made.links.add(locator.linksOnTheWay(path));
    }
    return made;
}

Result<Plan> Workspace::Private::complete(const ChangeOptions& options, const Task& task, Result<Plan> plan,
                                          const std::vector<const Run*>& runs, const std::vector<Path>& given) const
{
    if (!plan)
        return plan;
    plan->settleSeconds = options.settleSeconds;
    CAIRN_TRY(fitToSurroundings(fs, runs, *plan));
    if (onlyAnnotates(plan->operation) || plan->isEmpty())
        return plan;
    std::set<Path> followed;
    for (const Path& path : given) {
        const auto link = locator.linkFollowed(path);
        const auto isBehindIt = [&](const RunChange& change) {
            return isWithin(change.run, link->target) || isWithin(link->target, change.run);
        };
        if (link && followed.insert(link->path).second && std::ranges::any_of(plan->changes, isBehindIt))
            plan->notes.push_back(describeLink(*link));
    }
    noteUnusedPacks(fs, *plan, task);
    return plan;
}

Result<Plan> Workspace::Private::planFor(std::vector<Selection> selections, const std::vector<Path>& given,
                                         const ChangeOptions& options, Task& task, const Planner& planner)
{
    const PlanContext made = context(selections, given, options, task);
    std::vector<PlanItem> barred;
    std::vector<Selection> reached;
    for (Selection& selection : selections) {
        if (selection.barringLink.empty())
            reached.push_back(std::move(selection));
        else
            barred.push_back(itemBehindLink(selection.run, selection.barringLink));
    }
    Plan plan = CAIRN_TRY(planner(reached, made));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    std::vector<const Run*> runs(reached.size());
    std::ranges::transform(reached, runs.begin(), [](const Selection& selection) { return &selection.run; });
    return complete(options, task, std::move(plan), runs, given);
}

Result<std::vector<Selection>> Workspace::Private::selectWhole(const std::vector<Path>& checkpoints, Depth depth,
                                                               Task& task) const
{
    std::vector<Path> paths;
    paths.reserve(checkpoints.size());
    for (const Path& given : checkpoints)
        paths.push_back(CAIRN_TRY(locator.named(given)));
    std::vector<Selection> selections = CAIRN_TRY(locator.selectReal(paths, depth, task));
    for (Selection& selection : selections) {
        const CheckpointIndex index(selection.run);
        for (Path& path : selection.paths) {
            // A rank or a network stands for its save.
            const Checkpoint* save = index.owner(path);
            if (save && std::ranges::count(save->companions, path) > 0 && roleOfFile(nameOf(path)) == Role::Weights
                && withoutWrapperSuffix(path.native()) != save->path.native())
                path = save->path;
            if (const Checkpoint* owner = index.owner(path); owner && owner->path != path)
                return fail(ErrorKind::Refused, path, "it is only a part of the checkpoint {}", owner->path.native());
            if (selection.isLoose || !index.find(path))
                return fail(ErrorKind::Refused, path, "it is not a checkpoint of a run");
        }
    }
    return selections;
}

Result<Selection> Workspace::Private::selectAbsent(const Path& path,
                                                   const std::function<bool(const Run&, const Path&)>& knows,
                                                   Task& task) const
{
    constexpr int levels = 4;
    const Path place = locator.place(path);
    Path folder = CAIRN_TRY(locator.real(locator.nearestFolder(path)));
    for (int level = 0; level < levels && folder.has_relative_path(); ++level, folder = folder.parent_path()) {
        const bool isState = std::ranges::count(folder, Path(stateFolderName)) > 0;
        if (isState || (level > 0 && !exists(fs, stateFolder(folder)).value_or(false)))
            continue;
        for (Run& run : scanner.scan(folder, Depth::Names, task).value_or(ScanResult()).runs) {
            if (knows(run, place))
                return Selection{std::move(run), {place}};
        }
    }
    CAIRN_TRY(task.check());
    CAIRN_TRY(statTarget(fs, path));
    return fail(ErrorKind::NotFound, path, "no run knows of it");
}

Result<std::vector<Selection>> Workspace::Private::selectWithOrphans(const std::vector<Path>& paths, Task& task) const
{
    const auto hasOrphanAt = [](const Run& run, const Path& place) {
        return std::ranges::any_of(run.orphans, [&](const Orphan& orphan) {
            const bool isItsName = stateKey(run.path, orphan.reference) == stateKey(run.path, place);
            return orphan.pack == behind(run.mounts, place) || isItsName || isWithin(orphan.reference, place);
        });
    };
    std::vector<Path> present;
    std::vector<Selection> ofOrphans;
    for (const Path& path : paths) {
        if (statTarget(fs, path) && !isPackName(nameOf(path)))
            present.push_back(path);
        else if (const Path place = locator.place(path); !ofOrphans.empty() && hasOrphanAt(ofOrphans.back().run, place))
            ofOrphans.back().paths.push_back(place);
        else
            ofOrphans.push_back(CAIRN_TRY(selectAbsent(path, hasOrphanAt, task)));
    }
    std::vector<Selection> selections = CAIRN_TRY(locator.select(present, Depth::Names, task));
    for (Selection& more : ofOrphans) {
        const auto same = std::ranges::find(selections, more.run.path, [](const Selection& s) { return s.run.path; });
        if (same == selections.end())
            selections.push_back(std::move(more));
        else
            std::ranges::move(more.paths, std::back_inserter(same->paths));
    }
    return selections;
}

Result<Workspace::Private::StateOwners> Workspace::Private::stateOwners(const std::vector<Path>& paths,
                                                                        Task& task) const
{
    std::set<Path> folders;
    std::vector<Path> strays;
    for (const Path& path : paths) {
        const Path real = CAIRN_TRY(locator.real(path));
        const bool isFile = CAIRN_TRY(statTarget(fs, real)).type != FileType::Folder;
        if (isFile && std::ranges::any_of(folders, [&](const Path& folder) { return isWithin(real, folder); }))
            continue;
        for (Path& folder : CAIRN_TRY(scanner.findStateOwners(real, task, &strays)))
            folders.insert(std::move(folder));
    }
    return StateOwners{{folders.begin(), folders.end()}, std::move(strays)};
}

} // namespace cairn
