// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/apply.h"

#include "actions/deriving.h"
#include "actions/packing.h"
#include "actions/runeditor.h"
#include "base/text.h"
#include "catalog/packeddata.h"

#include <algorithm>

namespace cairn {
namespace {

Result<> checkExpectations(FileSystem& fs, const RunChange& change)
{
    for (const Expectation& expected : change.expectations) {
        if (CAIRN_TRY(stateOf(fs, expected.path)) != expected.state)
            return fail(ErrorKind::Refused, expected.path,
                        "it has changed since the plan was made, so nothing was done");
    }
    return {};
}

/// Deleting cannot be taken back, so it must not begin on something that it cannot finish.
Result<> checkDeletable(FileSystem& fs, const RunChange& change)
{
    for (const Step& step : change.steps) {
        if (step.kind != StepKind::Trash && step.kind != StepKind::Purge)
            continue;
        for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, step.path))) {
            if (entry.info.type == FileType::Folder)
                CAIRN_TRY(fs.requireWritable(entry.path));
        }
    }
    return {};
}

/// A server whose clock is behind ours makes a file that is still being written look old to the planner.
Result<> checkSettled(FileSystem& fs, const RunChange& change, std::int64_t settleSeconds, Timestamp diskLag)
{
    if (settleSeconds <= 0 || diskLag < 2 * nanosPerSecond)
        return {};
    for (const Step& step : change.steps) {
        if (step.kind == StepKind::Record || step.kind == StepKind::Purge)
            continue;
        for (const TreeEntry& entry :
             CAIRN_TRY(listTree(fs, step.kind == StepKind::Install ? step.source : step.path))) {
            if (entry.info.type == FileType::File
                && (now() - diskLag - entry.info.modified) / nanosPerSecond < settleSeconds)
                return fail(
                    ErrorKind::Refused, entry.path,
                    "it may still be being written, by the clock of its disk, which is {} behind this machine's",
                    formatDuration(diskLag / nanosPerSecond));
        }
    }
    return {};
}

/// Moves the items of one run to the outcome, with the sizes that they really have.
void report(FileSystem& fs, const Plan& plan, const RunChange& change, const std::vector<Step>& taken,
            const Result<>& performed, Outcome& outcome)
{
    std::map<Path, bool> done;
    for (const Step& step : change.steps)
        done[step.path] = false;
    for (const Step& step : taken)
        done[step.path] = true;
    for (PlanItem item : plan.items) {
        const auto found = done.find(item.path);
        if (found == done.end())
            continue;
        if (found->second && !item.output.empty())
            item.bytesAfter = sizeWithPack(fs, item.output);
        if (found->second)
            outcome.items.push_back(std::move(item));
        else if (performed || performed.failedAs(ErrorKind::Corrupt))
            outcome.skipped.push_back(
                {item.path,
                 item.bytes,
                 {{Why::Other, performed ? "it did not get smaller" : "it could not be read whole"}}});
    }
}

Result<> applyToRun(FileSystem& fs, const Plan& plan, const RunChange& change, RunEditor& editor, Outcome& outcome)
{
    if (plan.operation == Operation::Undo)
        return editor.undo(plan.undoneId);
    JournalEntry entry{
        change.run,   outcome.id, plan.operation, JournalStatus::Started, plan.permanent, formatLocalTime(now()),
        currentUser()};
    for (const Step& step : change.steps) {
        if (step.kind == StepKind::Purge)
            CAIRN_TRY(editor.purge(step.path));
        else
            entry.steps.push_back(step);
    }
    // A run from which something was written elsewhere has an entry too, so that it can be undone from there.
    if (entry.steps.empty() && plan.operation != Operation::Export && plan.operation != Operation::Average)
        return {};
    for (const RunChange& other : plan.changes)
        entry.runs.push_back(other.run);
    std::vector<Step> taken;
    auto performed = editor.perform(std::move(entry), taken);
    report(fs, plan, change, taken, performed, outcome);
    return performed;
}

Result<> applyAll(FileSystem& fs, const Plan& plan, Task& task, Outcome& outcome)
{
    if (plan.refusal)
        return Failure(*plan.refusal);
    std::vector<RunEditor> editors;
    std::string newestId;
    for (const RunChange& change : plan.changes) {
        if (change.createsHome)
            CAIRN_TRY(makeFolders(fs, change.run));
        editors.push_back(CAIRN_TRY(RunEditor::open(fs, change.run, task)));
        CAIRN_TRY(checkExpectations(fs, change));
        if (plan.permanent)
            CAIRN_TRY(checkDeletable(fs, change));
        CAIRN_TRY(checkSettled(fs, change, plan.settleSeconds, editors.back().diskLag()));
        newestId = std::max(newestId, editors.back().newestId());
    }
    outcome.id = plan.operation == Operation::Undo ? plan.undoneId : newOperationId(newestId);

    if (!plan.upload.empty()) {
        CAIRN_TRY(upload(plan, task));
        if (const Result<> same = checkExpectations(fs, plan.changes.at(0)); !same)
            return fail(ErrorKind::Refused, same.error().path,
                        "it changed during the upload, so {} of run {} is in W&B but is not recorded",
                        plan.publication.artifact, plan.publication.runId);
    }

    // Each byte is written once and read back once.
    std::uint64_t work = 2 * plan.writtenBytes;
    for (const PlanItem& item : plan.items)
        work += item.output.empty() ? 0 : 2 * std::max(item.bytes, item.bytesAfter);
    task.begin(work);
    Result<> damage;
    for (std::size_t i = 0; i < editors.size(); ++i) {
        CAIRN_TRY(task.check());
        task.describe("Changing " + nameOf(plan.changes[i].run));
        const Result<> applied = applyToRun(fs, plan, plan.changes[i], editors[i], outcome);
        if (const Result<> cleared = clearUnusedPacks(fs, plan.changes[i].run, task); applied && !cleared)
            outcome.warnings.push_back(
                fmt::format("In {}, packed data that is no longer needed stays until a later change ({}).",
                            nameOf(plan.changes[i].run), cleared.error().text()));
        if (plan.operation == Operation::Restore && applied.failedAs(ErrorKind::Corrupt))
            damage = damage ? applied : damage;
        else
            CAIRN_TRY(applied);
    }
    CAIRN_TRY(damage);
    if (plan.operation != Operation::Compress && plan.operation != Operation::Restore)
        outcome.items = plan.items;
    for (PlanItem& item : outcome.items) {
        if (plan.rewritesInPlace())
            item.bytesAfter = sizeOfTree(fs, item.output).value_or(item.bytesAfter);
    }
    return {};
}

} // namespace

Outcome applyPlan(FileSystem& fs, const Plan& plan, Task& task)
{
    Outcome outcome;
    outcome.skipped = plan.skipped;
    if (const auto applied = applyAll(fs, plan, task, outcome); !applied)
        outcome.error = applied.error();
    return outcome;
}

Result<> recoverRun(FileSystem& fs, const Path& run, Task& task)
{
    if (std::ranges::any_of(CAIRN_TRY(readJournal(fs, run)), &JournalEntry::isOpen))
        CAIRN_TRY(RunEditor::open(fs, run, task));
    return {};
}

} // namespace cairn
