// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/remove/disposal.h"

#include "catalog/layouts/layout.h"
#include "operations/recover/trash.h"

#include <algorithm>

namespace cairn {
namespace {

Result<> addLeftovers(FileSystem& fs, const RunJudgement& judged, RunChange& change, Plan& plan)
{
    if (judged.leftovers.empty())
        return {};
    const CheckpointIndex index(*judged.run);
    std::set<const Checkpoint*> going;
    for (const Judgement& judgement : judged.checkpoints) {
        if (judgement.goes || judgement.isDiverted)
            going.insert(judgement.checkpoint);
    }
    for (const PlanItem& leftover : judged.leftovers) {
        const Checkpoint* owner = index.owner(leftover.path);
        if (going.contains(owner))
            continue;
        plan.items.push_back(leftover);
        change.steps.push_back(trashStep(leftover.path));
        if (owner)
            change.steps.back().folderTime = CAIRN_TRY(fs.stat(leftover.path.parent_path())).modified;
        CAIRN_TRY(expect(fs, change, leftover.path));
    }
    return {};
}

Result<> addSavedLog(FileSystem& fs, const RunJudgement& judged, RunChange& change)
{
    Path file = judged.run->path / "metrics-kept.csv";
    for (int number = 2; CAIRN_TRY(exists(fs, file)); ++number)
        file.replace_filename(fmt::format("metrics-kept-{}.csv", number));
    CAIRN_TRY(expect(fs, change, file));
    change.steps.insert(change.steps.begin(), CAIRN_TRY(recordStep(fs, file, judged.savedLog)));
    return {};
}

Result<> addRun(const RunJudgement& judged, const PlanContext& context, Plan& plan)
{
    const Run& run = *judged.run;
    RunChange change{run.home};
    for (const Judgement& judgement : judged.checkpoints) {
        if (judgement.isDiverted)
            continue;
        const Checkpoint& checkpoint = *judgement.checkpoint;
        const PlanItem item = itemFor(checkpoint, judgement.reasons);
        (judgement.goes ? plan.items : plan.keep).push_back(item);
        if (judgement.passedOver)
            plan.skipped.push_back(item);
        for (const Path& root : judgement.goes ? checkpoint.roots() : std::vector<Path>())
            change.steps.push_back(trashStep(root));
    }
    CAIRN_TRY(addLeftovers(context.fs, judged, change, plan));
    std::ranges::copy(judged.sparedLeftovers, std::back_inserter(plan.skipped));
    if (change.steps.empty())
        return {};

    CAIRN_TRY(expectRun(judged, context, change));
    if (!judged.savedLog.empty())
        CAIRN_TRY(addSavedLog(context.fs, judged, change));
    if (run.home != run.path && context.isLive(run))
        plan.note(NoticeCode::TrainerIsLive,
                  fmt::format("{}: a trainer that is still running will list the removed files in its registry "
                              "again. Once it has stopped, a repair drops those entries.",
                              nameOf(run.path)));
    plan.add(std::move(change));
    return {};
}

} // namespace

Result<> expectRun(const RunJudgement& judged, const PlanContext& context, RunChange& change)
{
    for (const Judgement& judgement : judged.checkpoints) {
        const Checkpoint& checkpoint = *judgement.checkpoint;
        const bool isSteady = !context.unsettled(checkpoint.modified)
                              && !isUnreadable(checkpoint); // a save in progress is bound to change
        if (judgement.goes || (isSteady && !judgement.isDiverted))
            CAIRN_TRY(expect(context.fs, change, checkpoint));
    }
    return expectState(context.fs, change, *judged.run);
}

Result<> addRemovals(const std::vector<RunJudgement>& runs, const PlanContext& context, Plan& plan)
{
    std::map<Path, const Layout*> layouts;
    for (const RunJudgement& judged : runs) {
        CAIRN_TRY(addRun(judged, context, plan));
        if (judged.run->home != judged.run->path)
            layouts[judged.run->home] = &layoutNamed(judged.run->layout);
        else
            layouts.try_emplace(judged.run->home, &layoutNamed(judged.run->layout));
    }
    std::set<Path> homes;
    for (const RunChange& change : plan.changes)
        homes.insert(change.run);
    for (const RunJudgement& judged : runs) {
        for (const Mount& mount : judged.run->mounts)
            homes.insert(mount.home);
    }
    FreedSpace freed(context.fs, homes, context.task);
    FolderTree tree(context.fs);
    for (RunChange& change : plan.changes) {
        std::vector<Path> removed;
        std::vector<Path> deleted;
        for (const Step& step : change.steps) {
            if (step.is<TrashStep>())
                removed.push_back(step.path);
            if (!step.is<RecordStep>())
                deleted.push_back(step.path);
        }
        const std::uint64_t before = freed.bytes();
        freed.add(CAIRN_TRY(filesBeneath(context.fs, deleted)));
        change.freedBytes = freed.bytes() - before;
        // The record changes first, so that it does not name a file that is gone.
        if (auto rewrite = removed.empty()
                               ? std::nullopt
                               : CAIRN_TRY(layouts.at(change.run)->recordsAfterRemoving(tree, change.run, removed))) {
            CAIRN_TRY(expect(context.fs, change, rewrite->file));
            change.steps.insert(change.steps.begin(),
                                CAIRN_TRY(recordStep(context.fs, rewrite->file, std::move(rewrite->text))));
        }
    }
    plan.freedBytes = freed.bytes();
    addKeepersOfPacks(freed, plan);
    noteRebasings(freed, plan);
    return context.task.check();
}

} // namespace cairn
