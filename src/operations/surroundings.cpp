// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/surroundings.h"

#include "catalog/state/packeddata.h"
#include "catalog/state/runstate.h"
#include "codec/pack/container.h"
#include "operations/recover/strays.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

bool concerns(const Step& step, const Mount& mount)
{
    return (isWithin(step.path, mount.link) && step.path != mount.link) || isWithin(step.path, mount.target)
           || isWithin(step.path, stateFolder(mount.home));
}

Step behindMount(Step step, const Mount& mount)
{
    for (Path* path : step.paths())
        *path = behind({mount}, *path);
    auto* transcode = step.as<TranscodeStep>();
    if (!transcode)
        return step;
    // A reference must be able to find its pack from where it really is.
    if (transcode->compresses && !transcode->store.empty())
        transcode->store = pack::storeOf(mount.home);
    if (transcode->store != pack::storeOf(mount.home)) {
        transcode->store.clear();
        transcode->neighbour.clear();
    }
    return step;
}

/// Takes the steps behind the run's mounts out of `change`.
std::vector<RunChange> splitOffMounts(const Run& run, RunChange& change, Plan& plan)
{
    std::vector<RunChange> far;
    for (const Mount& mount : run.mounts) {
        RunChange own{mount.home};
        for (Step& step : std::exchange(change.steps, {})) {
            if (concerns(step, mount))
                own.steps.push_back(behindMount(std::move(step), mount));
            else
                change.steps.push_back(std::move(step));
        }
        if (own.steps.empty())
            continue;
        change.isWitness = true;
        plan.mounts.push_back(mount);
        if (!onlyAnnotates(plan.operation))
            plan.notes.push_back(describeLink({mount.link, mount.target}));
        far.push_back(std::move(own));
    }
    return far;
}

Result<> spareStrictFolders(FileSystem& fs, const Run& run, RunChange& change)
{
    for (const Path& folder : run.strictFolders) {
        const bool canLeave = CAIRN_TRY(statTarget(fs, folder)).device
                              == CAIRN_TRY(fs.stat(behind(run.mounts, folder).parent_path())).device;
        for (Step& step : change.steps) {
            if (auto* trash = step.as<TrashStep>(); trash && canLeave && step.path.parent_path() == folder)
                trash->leavesFolder = true;
        }
    }
    return {};
}

/// The Trainer's uploads leave out only what begins with `checkpoint-` or `_`.
void warnOfUploads(const Run& run, const RunChange& change, Plan& plan)
{
    const bool storesWeights = std::ranges::any_of(change.steps, [&](const Step& step) {
        const bool isTrashed = step.is<TrashStep>() && !plan.permanent;
        const bool isNewCopy =
            step.is<InstallStep>() && !step.path.native().starts_with(run.path.native() + "/checkpoint-");
        const auto* transcode = step.as<TranscodeStep>();
        const bool fillsStore = transcode && transcode->compresses && !transcode->store.empty();
        return isTrashed || isNewCopy || fillsStore;
    });
    if (!storesWeights)
        return;
    plan.note(NoticeCode::PushesToHub,
              fmt::format("Warning: {} trains with push_to_hub, and its next push would upload the weights that this "
                          "puts in its folder, "
                          "Cairn's trash included. {}",
                          nameOf(run.path),
                          plan.removes() ? "Delete at once instead, or empty the trash before then."
                                         : "Wait until training has ended."));
}

/// A copy of a reference in another run keeps its pack from now on. A pin on it is reason enough to tell the store.
void noteOutsideReferences(FileSystem& fs, const Run& run, Plan& plan)
{
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.hasFinding(FindingCode::DataElsewhere))
            continue;
        const bool getsPinned =
            plan.operation == Operation::Pin && std::ranges::count(plan.items, checkpoint.path, &PlanItem::path) > 0;
        for (const TreeEntry& file : checkpoint.files) {
            const std::vector<TreeEntry> chain = packsBehind(fs, file);
            if (chain.empty())
                continue;
            const Path keeper = chain[0].path.parent_path().parent_path().parent_path();
            const bool hasOwnLock = exists(fs, stateFolder(keeper) / "lock").value_or(false);
            const Path home = hasOwnLock ? keeper : keeper.parent_path(); // as in a registry
            const bool isChanged = std::ranges::count(plan.changes, home, &RunChange::run) > 0;
            if (isChanged || (getsPinned && hasOwnLock && fs.requireWritable(stateFolder(home))))
                plan.add({.run = home, .outsideReferences = {{behind(run.mounts, file.path), chain[0].path}}});
        }
    }
}

} // namespace

Result<> fitToSurroundings(FileSystem& fs, const std::vector<const Run*>& runs, Plan& plan)
{
    std::map<Path, RunChange*> byHome;
    for (RunChange& change : plan.changes)
        byHome[change.run] = &change;
    std::vector<RunChange> far;
    for (const Run* run : runs) {
        for (const Path& folder : run->strictFolders) {
            if (const Path real = behind(run->mounts, folder); std::ranges::count(run->annexes, real) > 0)
                plan.strays.push_back(real);
        }
        RunChange* change = byHome[run->home];
        if (!change)
            continue;
        if (run->stateProblem && run->stateProblem->path == run->path)
            return Failure(*run->stateProblem);
        if (plan.permanent)
            CAIRN_TRY(spareStrictFolders(fs, *run, *change));
        if (run->uploadsItsFolder)
            warnOfUploads(*run, *change, plan);
        if (!run->via.path.empty() && !onlyAnnotates(plan.operation))
            plan.notes.push_back(describeLink(run->via));
        std::ranges::move(splitOffMounts(*run, *change, plan), std::back_inserter(far));
    }
    for (const Path& folder : onlyAnnotates(plan.operation) ? std::vector<Path>() : plan.strays)
        plan.notes.push_back(describeMove(folder));
    // The files change first, and then the records in the run that speak of them.
    if (!far.empty())
        std::ranges::move(std::exchange(plan.changes, {}), std::back_inserter(far));
    for (RunChange& change : far)
        plan.add(std::move(change));
    for (const Run* run : runs)
        noteOutsideReferences(fs, *run, plan);
    return {};
}

Notice describeLink(const Link& link)
{
    return {NoticeCode::BehindLink,
            fmt::format("{} is a link: the files are really in {}.", link.path.native(), link.target.native())};
}

} // namespace cairn
