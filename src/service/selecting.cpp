// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/selecting.h"

#include "catalog/scan/runfinder.h"
#include "catalog/state/packledger.h"
#include "catalog/state/runstate.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {

Result<Path> realFolderOf(const Workspace& workspace, const Path& path)
{
    const Path real = CAIRN_TRY(workspace.locator.real(path));
    return CAIRN_TRY(statTarget(workspace.fs, real)).type == FileType::Folder ? real : real.parent_path();
}

Result<ScanResult> scanAll(const Workspace& workspace, const Path& folder, Depth depth, Task& task,
                           const RunReceiver& receiver)
{
    Scanner scanner = workspace.scanner;
    scanner.findsUnsavedRuns = true;
    return scanner.scan(CAIRN_TRY(workspace.locator.real(folder)), depth, task, receiver);
}

Result<ScanResult> scanSome(const Workspace& workspace, const Path& folder, Task& task)
{
    ScanResult scanned =
        CAIRN_TRY(workspace.scanner.scan(CAIRN_TRY(workspace.locator.real(folder)), Depth::Deep, task));
    if (scanned.runs.empty())
        return fail(ErrorKind::NotFound, folder, "no checkpoints were found there");
    return scanned;
}

Result<RunData> loadRun(const Workspace& workspace, const Path& path, Depth depth, Task& task)
{
    return workspace.scanner.load(CAIRN_TRY(workspace.locator.real(path)), depth, task);
}

Result<std::vector<Selection>> selectWhole(const Workspace& workspace, const std::vector<Path>& checkpoints,
                                           Depth depth, Task& task)
{
    std::vector<Path> paths;
    paths.reserve(checkpoints.size());
    for (const Path& given : checkpoints)
        paths.push_back(CAIRN_TRY(workspace.locator.named(given)));
    std::vector<Selection> selections = CAIRN_TRY(workspace.locator.selectReal(paths, depth, task));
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

Result<Selection> selectAbsent(const Workspace& workspace, const Path& path,
                               const std::function<bool(const Run&, const Path&)>& knows, Task& task)
{
    constexpr int levels = 4;
    const Path place = workspace.locator.place(path);
    Path folder = CAIRN_TRY(workspace.locator.real(workspace.locator.nearestFolder(path)));
    for (int level = 0; level < levels && folder.has_relative_path(); ++level, folder = folder.parent_path()) {
        const bool isState = std::ranges::count(folder, Path(stateFolderName)) > 0;
        if (isState || (level > 0 && !exists(workspace.fs, stateFolder(folder)).value_or(false)))
            continue;
        for (Run& run : workspace.scanner.scan(folder, Depth::Names, task).value_or(ScanResult()).runs) {
            if (knows(run, place))
                return Selection{std::move(run), {place}};
        }
    }
    CAIRN_TRY(task.check());
    CAIRN_TRY(statTarget(workspace.fs, path));
    return fail(ErrorKind::NotFound, path, "no run knows of it");
}

Result<std::vector<Selection>> selectWithOrphans(const Workspace& workspace, const std::vector<Path>& paths, Task& task)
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
        if (statTarget(workspace.fs, path) && !isPackName(nameOf(path)))
            present.push_back(path);
        else if (const Path place = workspace.locator.place(path);
                 !ofOrphans.empty() && hasOrphanAt(ofOrphans.back().run, place))
            ofOrphans.back().paths.push_back(place);
        else
            ofOrphans.push_back(CAIRN_TRY(selectAbsent(workspace, path, hasOrphanAt, task)));
    }
    std::vector<Selection> selections = CAIRN_TRY(workspace.locator.select(present, Depth::Names, task));
    for (Selection& more : ofOrphans) {
        const auto same = std::ranges::find(selections, more.run.path, [](const Selection& s) { return s.run.path; });
        if (same == selections.end())
            selections.push_back(std::move(more));
        else
            std::ranges::move(more.paths, std::back_inserter(same->paths));
    }
    return selections;
}

Result<Selection> selectInOneRun(const Workspace& workspace, const std::vector<Path>& checkpoints, Depth depth,
                                 Task& task)
{
    std::vector<Selection> selections = CAIRN_TRY(selectWhole(workspace, checkpoints, depth, task));
    if (selections.size() != 1)
        return fail(ErrorKind::Usage, {}, "the checkpoints must all be of one run");
    std::set<Path> named;
    std::erase_if(selections[0].paths, [&](const Path& path) { return !named.insert(path).second; });
    return std::move(selections[0]);
}

Result<> addArchivedAt(const Workspace& workspace, const Path& path, std::vector<Selection>& selections, Task& task)
{
    const auto namedIn = [](const Run& run, const Path& place) {
        std::vector<Path> paths;
        for (const Checkpoint& archived : run.archived) {
            if (isWithin(run.shownAs(archived.path), place)
                || stateKey(run.path, archived.path) == stateKey(run.path, place))
                paths.push_back(archived.path);
        }
        return paths;
    };
    const Path place = workspace.locator.real(path).value_or(workspace.locator.place(path));
    for (Selection& known : selections) { // the next of many checkpoints of one run needs no new scan
        const std::vector<Path> paths =
            isWithin(known.run.path, place) ? std::vector<Path>() : namedIn(known.run, place);
        std::ranges::copy(paths, std::back_inserter(known.paths));
        if (!paths.empty())
            return {};
    }

    std::vector<Run> runs;
    if (statTarget(workspace.fs, path))
        runs = CAIRN_TRY(workspace.scanner.scan(place, Depth::Names, task)).runs;
    else
        runs.push_back(
            CAIRN_TRY(selectAbsent(
                          workspace, path,
                          [&](const Run& run, const Path& absent) { return !namedIn(run, absent).empty(); }, task))
                .run);
    bool hasAny = false;
    for (Run& run : runs) {
        std::vector<Path> paths = namedIn(run, place);
        hasAny = hasAny || !paths.empty();
        const auto known = std::ranges::find(selections, run.path, [](const Selection& each) { return each.run.path; });
        if (known != selections.end())
            std::ranges::move(paths, std::back_inserter(known->paths));
        else if (!paths.empty())
            selections.push_back({std::move(run), std::move(paths)});
    }
    return hasAny ? Result<>() : fail(ErrorKind::NotFound, path, "nothing there is archived");
}

std::optional<Checkpoint> findArchived(const Workspace& workspace, const Path& path, Task& task)
{
    std::vector<Selection> selections;
    if (!workspace.fs.stat(path).failedAs(ErrorKind::NotFound) || !addArchivedAt(workspace, path, selections, task))
        return std::nullopt;
    const Run& run = selections.at(0).run;
    const Path key = stateKey(run.path, workspace.locator.place(path));
    const auto archived =
        std::ranges::find(run.archived, key, [&](const Checkpoint& each) { return stateKey(run.path, each.path); });
    return archived == run.archived.end() ? std::nullopt : std::optional(*archived);
}

Result<StateOwners> findStateOwners(const Workspace& workspace, const std::vector<Path>& paths, Task& task)
{
    std::set<Path> folders;
    std::vector<Path> strays;
    std::set<Path> holdingSaves; // saves side by side have the same owners, which one look finds
    FolderTree tree(workspace.fs);
    for (const Path& path : paths) {
        const Path real = CAIRN_TRY(workspace.locator.real(path));
        const bool isFile = CAIRN_TRY(statTarget(workspace.fs, real)).type != FileType::Folder;
        if (isFile && liesInAny(real, folders))
            continue;
        if (holdingSaves.contains(real.parent_path())
            && (isFile || !exists(workspace.fs, stateFolder(real)).value_or(true)))
            continue;
        for (Path& folder : CAIRN_TRY(workspace.scanner.findStateOwners(real, task, &strays)))
            folders.insert(std::move(folder));
        if (paths.size() > 1 && runAround(tree, real) != real)
            holdingSaves.insert(real.parent_path());
    }
    return StateOwners{{folders.begin(), folders.end()}, std::move(strays)};
}

} // namespace cairn
