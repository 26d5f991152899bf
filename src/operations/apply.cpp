// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/apply.h"

#include "base/text.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/packeddata.h"
#include "journal/packs/keeper.h"
#include "journal/runeditor.h"
#include "journal/steptaker.h"
#include "operations/evaluate/batch.h"
#include "operations/planners.h"
#include "operations/purposes.h"
#include "operations/recover/strays.h"
#include "operations/shrink/shrinker.h"
#include "operations/summary.h"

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
        if (!step.is<TrashStep>() && !step.is<PurgeStep>())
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
        if (step.is<RecordStep>() || step.is<PurgeStep>())
            continue;
        const auto* install = step.as<InstallStep>();
        if (install && install->isFromElsewhere)
            continue;
        for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, install ? install->source : step.path))) {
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

Result<> noteLodger(FileSystem& fs, const Mount& mount)
{
    if (mount.home == mount.target || linkToLodger(fs, mount.target) == mount.link)
        return {};
    const Path file = lodgerFile(mount.target);
    Result<> written = makeFolders(fs, file.parent_path());
    if (written)
        written = writeAtomically(fs, file, lodgerText(mount));
    return written.failedAs(ErrorKind::NoSpace) ? Result<>() : written; // deleting must work on a full disk
}

/// Takes the steps of a plan, run by run, and keeps its outcome up to date.
class Performer {
public:
    Performer(FileSystem& fs, const Plan& plan, Outcome& outcome)
        : m_fs(fs)
        , m_plan(plan)
        , m_outcome(outcome)
    {
        for (std::size_t i = 0; i < plan.items.size(); ++i) {
            const PlanItem& item = plan.items[i];
            m_items.emplace(behind(plan.mounts, item.path), i);
            if (plan.operation == Operation::Restore) // an orphan's step is at its output
                m_items.emplace(behind(plan.mounts, item.output), i);
        }
        for (const RunChange& change : plan.changes) {
            m_runs.push_back(change.run);
            m_isJournalled = m_isJournalled || std::ranges::any_of(change.steps, isJournalled);
        }
    }

    Result<> perform(std::size_t index, RunEditor& editor)
    {
        const RunChange& change = m_plan.changes[index];
        if (m_plan.operation == Operation::Undo)
            return editor.undo(m_plan.detailsAs<UndoDetails>().id);
        JournalEntry entry{.run = change.run,
                           .id = m_outcome.id,
                           .purpose = purposeOf(m_plan.operation),
                           .permanent = m_plan.permanent,
                           .time = formatLocalTime(now()),
                           .user = currentUser()};
        const std::vector<Path>& all = m_plan.joint ? m_plan.joint->homes : m_runs;
        const std::size_t place = m_plan.joint ? std::ranges::lower_bound(all, change.run) - all.begin() : index;
        entry.runs = runsToList(all, std::min(place, all.size() - 1));
        entry.listsAllRuns = entry.runs.size() == all.size();
        for (const Step& step : change.steps) {
            if (isJournalled(step))
                entry.steps.push_back(step);
            else
                CAIRN_TRY(editor.purge(step.path));
        }
        if (entry.steps.empty() && !(change.isWitness && m_isJournalled))
            return {};
        const auto sample = std::ranges::find_if(change.steps, isTranscode);
        const Timestamp time = sample == change.steps.end() ? 0 : timeOf(sample->path).value_or(0);
        std::vector<Step> taken;
        auto performed = editor.perform(std::move(entry), taken);
        if (sample != change.steps.end() && timeOf(sample->as<TranscodeStep>()->output) > time + 2 * nanosPerSecond)
            m_outcome.warnings.push_back(
                {NoticeCode::TimesNotKept,
                 fmt::format(
                     "The disk of {} does not let times be set, so what was changed now looks newest. A trainer "
                     "that goes by times may resume from it.",
                     nameOf(change.run))});
        report(change, taken, performed);
        return performed;
    }

private:
    std::optional<Timestamp> timeOf(const Path& file) const
    {
        const auto info = m_fs.stat(file);
        return info ? std::optional(info->modified) : std::nullopt;
    }

    static bool isJournalled(const Step& step) { return !step.is<PurgeStep>(); }

    /// Moves the items of one run to the outcome, with the sizes that they really have.
    void report(const RunChange& change, const std::vector<Step>& taken, const Result<>& performed)
    {
        const bool isTranscoded = m_plan.operation != Operation::Archive && m_plan.operation != Operation::Shrink;
        std::map<std::size_t, bool> done;
        for (const std::vector<Step>* steps : {&change.steps, &taken}) {
            for (const Step& step : *steps) {
                if (const auto item = m_items.find(step.path); item != m_items.end())
                    done[item->second] = steps == &taken;
            }
        }
        for (const auto& [index, isDone] : done) {
            PlanItem item = m_plan.items[index];
            if (isDone && isTranscoded)
                item.bytesAfter = sizeWithPack(m_fs, item.output);
            if (isDone)
                m_outcome.items.push_back(std::move(item));
            else if (performed || performed.failedAs(ErrorKind::Corrupt))
                m_outcome.skipped.push_back(
                    {item.path,
                     item.bytes,
                     {{Why::Other, performed ? "it did not get smaller" : "it could not be read whole"}}});
        }
    }

    FileSystem& m_fs;
    const Plan& m_plan;
    Outcome& m_outcome;
    std::map<Path, std::size_t> m_items; ///< by the path of their step
    std::vector<Path> m_runs;
    bool m_isJournalled = false;
};

Result<> applyAll(FileSystem& fs, const Plan& plan, Task& task, Outcome& outcome)
{
    if (plan.refusal)
        return Failure(*plan.refusal);
    std::vector<RunEditor> editors;
    std::string newestId;
    for (const RunChange& change : plan.changes) {
        if (change.createsHome)
            CAIRN_TRY(makeFolders(fs, change.run));
        editors.push_back(CAIRN_TRY(RunEditor::open(fs, journalConventions(), change.run, task)));
        CAIRN_TRY(checkExpectations(fs, change));
        if (plan.permanent)
            CAIRN_TRY(checkDeletable(fs, change));
        CAIRN_TRY(checkSettled(fs, change, plan.settleSeconds, editors.back().diskLag()));
        newestId = std::max(newestId, editors.back().newestId());
    }
    if (plan.recheck)
        CAIRN_TRY(plan.recheck(task));
    for (const Mount& mount : plan.mounts)
        CAIRN_TRY(noteLodger(fs, mount));
    if (plan.operation == Operation::Undo)
        outcome.id = plan.detailsAs<UndoDetails>().id;
    else
        outcome.id = plan.joint ? plan.joint->id : newOperationId(newestId, markOf(plan.id));

    if (const auto* publishing = std::get_if<PublishDetails>(&plan.details)) {
        CAIRN_TRY(upload(publishing->command, task));
        if (const Result<> same = checkExpectations(fs, plan.changes.at(0)); !same)
            return fail(ErrorKind::Refused, same.error().path,
                        "it changed during the upload, so {} of run {} is in W&B but is not recorded",
                        publishing->publication.artifact, publishing->publication.runId);
    }

    // Each byte is written once and read back once.
    std::uint64_t work = 2 * plan.writtenBytes;
    for (const PlanItem& item : plan.items)
        work +=
            item.output.empty() || item.action == ItemAction::Shrink ? 0 : 2 * std::max(item.bytes, item.bytesAfter);
    task.begin(work);
    if (plan.transfer) {
        CAIRN_TRY(plan.transfer(fs, task));
        for (const RunChange& change : plan.changes)
            CAIRN_TRY(checkExpectations(fs, change));
    }
    // A run must know what is to become of its references before the change behind its mount removes them.
    std::vector<std::optional<PackKeeper>> keepers(editors.size());
    for (std::size_t i = 0; i < editors.size(); ++i) {
        if (plan.changes[i].isWitness)
            keepers[i].emplace(fs, plan.changes[i], plan.changes, plan.permanent);
    }
    Performer performer(fs, plan, outcome);
    Result<> damage;
    for (std::size_t i = 0; i < editors.size(); ++i) {
        CAIRN_TRY(task.check());
        task.describe("Changing " + nameOf(plan.changes[i].run));
        PackKeeper& keeper =
            keepers[i] ? *keepers[i] : keepers[i].emplace(fs, plan.changes[i], plan.changes, plan.permanent);
        const Result<> applied = performer.perform(i, editors[i]);
        const Result<> cleared = keeper.finish(task);
        if (plan.operation == Operation::DropOrphans)
            CAIRN_TRY(cleared);
        if (applied && !cleared)
            outcome.warnings.push_back(
                {NoticeCode::PacksRemain,
                 fmt::format("In {}, packed data that is no longer needed stays until a later change ({}).",
                             nameOf(plan.changes[i].run), cleared.error().text())});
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
        else if (item.action == ItemAction::Shrink)
            item.bytesAfter = sizeWhenShrunk(fs, item);
    }
    return {};
}

Result<> applyParts(FileSystem& fs, const Plan& plan, Task& task, Outcome& outcome)
{
    if (plan.refusal)
        return Failure(*plan.refusal);
    if (plan.recheck)
        CAIRN_TRY(plan.recheck(task));
    Result<> first;
    for (Plan part : plan.parts) {
        CAIRN_TRY(task.check());
        part.id = plan.id;
        part.joint = plan.joint;
        Outcome own = applyPlan(fs, part, task);
        std::ranges::move(own.warnings, std::back_inserter(outcome.warnings));
        std::ranges::move(own.folders, std::back_inserter(outcome.folders));
        outcome.id = own.id;
        for (const PlanItem& item : own.error&& own.items.empty() ? part.items : std::vector<PlanItem>())
            outcome.skipped.push_back({item.path, item.bytes, {{Why::Other, "it stays here: " + own.error->text()}}});
        std::ranges::move(own.items, std::back_inserter(outcome.items));
        if (own.error && first)
            first = Failure(*own.error);
    }
    return first;
}

Result<> applyEvaluationBatch(FileSystem& fs, const Plan& plan, Task& task, Outcome& outcome)
{
    outcome.evaluations = runBatch(fs, *plan.evaluations, task);
    std::set<Path> evaluated;
    std::set<std::string> names;
    for (const Evaluation& evaluation : outcome.evaluations) {
        evaluated.insert(evaluation.path);
        for (const auto& [name, value] : evaluation.metrics)
            names.insert(name);
    }
    const std::vector<std::string> likeliest = byRelevance({names.begin(), names.end()});
    if (!likeliest.empty() && !guessDirection(likeliest[0]))
        outcome.warnings.push_back(
            {NoticeCode::DoubtfulBest, fmt::format("Its name does not say whether {} should be low or high, so it "
                                                   "decides the best only in a run that you rank by it.",
                                                   likeliest[0])});
    std::ranges::copy_if(plan.items, std::back_inserter(outcome.items),
                         [&](const PlanItem& item) { return evaluated.contains(item.path); });
    for (const EvaluationJob& job : plan.evaluations->jobs) {
        if (outcome.folders.empty() || outcome.folders.back() != job.run)
            outcome.folders.push_back(job.run);
    }
    return outcome.items.size() == plan.items.size() ? Result<>() : task.check();
}

} // namespace

Outcome applyPlan(FileSystem& fs, const Plan& plan, Task& task)
{
    Outcome outcome;
    outcome.skipped = plan.skipped;
    const auto applySteps = plan.parts.empty() ? applyAll : applyParts;
    const auto apply = plan.evaluations ? applyEvaluationBatch : applySteps;
    if (const auto applied = apply(fs, plan, task, outcome); !applied)
        outcome.error = applied.error();
    for (const Path& folder : outcome.error ? std::vector<Path>() : plan.strays) {
        if (const Result<> moved = moveStateOut(fs, folder, task); !moved)
            outcome.warnings.push_back(describeFailedMove(folder, moved.error()));
    }
    for (const RunChange& change : plan.changes)
        outcome.folders.push_back(change.run);
    outcome.summary = summarize(plan, outcome);
    return outcome;
}

Result<> recoverRun(FileSystem& fs, const Path& run, Task& task)
{
    const std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, journalConventions(), run));
    const auto interrupted = std::ranges::find_if(journal, &JournalEntry::isOpen);
    if (interrupted == journal.end())
        return {};
    CAIRN_TRY(RunEditor::open(fs, journalConventions(), run, task));
    task.notify(
        {NoticeCode::Recovered, fmt::format("In {}, {} was interrupted. It has now been finished or rolled back.",
                                            nameOf(run), interrupted->title())});
    return {};
}

} // namespace cairn
