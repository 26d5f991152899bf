// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/watch.h"

#include "actions/summary.h"
#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

Result<> pruneOnce(const Workspace& workspace, const Path& folder, const WatchOptions& options,
                   const ChangeOptions& change, Task& task, WatchRound& round)
{
    if (options.applies)
        CAIRN_TRY(workspace.recover({folder}, task));
    const Plan plan = CAIRN_TRY(workspace.planPrune(folder, options.roundRules(), change, task));
    round.warnings = plan.notes;
    for (const PlanItem& item : passedOver(plan, plan.skipped)) {
        if (item.reasons.front().why == Why::Other) // a whole run that the rules do not fit
            round.warnings.push_back(fmt::format("{}: {}.", nameOf(item.path), describe(item.reasons)));
    }
    if (plan.isEmpty())
        return {};
    if (!options.applies) {
        round.removed = plan.items;
        round.summary = summarize(plan);
        return {};
    }
    const Outcome outcome = workspace.apply(plan, task);
    round.removed = outcome.items;
    round.summary = outcome.items.empty() ? "" : summarize(plan, outcome);
    if (outcome.error)
        return Failure(*outcome.error);
    round.freedBytes = plan.permanent ? plan.freedBytes : 0;
    return {};
}

Result<> capTrash(const Workspace& workspace, const Path& folder, std::uint64_t limit, Task& task, WatchRound& round)
{
    const Plan plan = CAIRN_TRY(workspace.planEmptyTrash(folder, task, limit));
    if (plan.isEmpty())
        return {};
    const Outcome outcome = workspace.apply(plan, task);
    if (outcome.error)
        return Failure(*outcome.error);
    round.freedBytes += plan.freedBytes;
    round.summary += (round.summary.empty() ? "" : " ") + summarize(plan, outcome);
    return {};
}

/// The larger of the last two in each series, since the newest may be half written.
std::uint64_t sizeOfNextSave(const Run& run)
{
    std::uint64_t bytes = 0;
    for (const auto& [name, newestFirst] : seriesOf(run))
        bytes += std::max(newestFirst[0]->bytes, newestFirst[newestFirst.size() > 1 ? 1 : 0]->bytes);
    return bytes;
}

} // namespace

RetentionRules WatchOptions::roundRules() const
{
    RetentionRules applied = rules;
    applied.needsSuccessor = true;
    applied.permanent = !trashLimit;
    return applied;
}

Result<> checkWatch(const WatchOptions& options)
{
    if (options.rules.freeBytes)
        return fail(ErrorKind::Usage, {},
                    "a watch would free that much again and again; give the space to fit in instead");
    if (options.rules.keepRuns)
        return fail(ErrorKind::Usage, {}, "a watch never removes whole runs");
    return checkRules(options.rules);
}

Result<WatchRound> watchOnce(const Workspace& workspace, const Path& folder, const WatchOptions& options,
                             const ChangeOptions& change, Task& task)
{
    CAIRN_TRY(checkWatch(options));
    WatchRound round;
    std::vector<Run> runs;
    const Result<> done = [&]() -> Result<> {
        runs = CAIRN_TRY(workspace.scan(folder, Depth::Names, task)).runs;
        if (runs.empty()) // training has not saved yet
            return {};
        const Result<> pruned = pruneOnce(workspace, folder, options, change, task, round);
        if (options.trashLimit && options.applies) // even so: a full disk may be why the prune failed
            CAIRN_TRY(capTrash(workspace, folder, *options.trashLimit, task, round));
        return pruned;
    }();
    if (done.failedAs(ErrorKind::Usage) || (done.failedAs(ErrorKind::Cancelled) && round.removed.empty()))
        return Failure(done.error());
    if (!done)
        round.error = done.error();
    for (const Run& run : runs) {
        if (const std::uint64_t next = sizeOfNextSave(run); workspace.freeSpace(run.path).value_or(next) < next)
            round.warnings.push_back(fmt::format("{}: the disk has no room for its next checkpoint of about {}.",
                                                 nameOf(run.path), formatBytes(next)));
    }
    return round;
}

} // namespace cairn
