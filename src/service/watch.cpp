// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "operations/apply.h"
#include "service/answers.h"
#include "service/planner.h"
#include "service/recovery.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

/// It goes on past a failure, and returns the first.
Result<> writeMemos(FileSystem& fs, const Plan& plan)
{
    Result<> outcome;
    for (const Memo& memo : plan.memos) {
        Result<> written = makeFolders(fs, memo.file.parent_path());
        if (written)
            written = writeAtomically(fs, memo.file, memo.text);
        if (outcome)
            outcome = std::move(written);
    }
    return outcome;
}

/// "Shrank 2 checkpoints, removed 1 item"
std::string describeDeeds(const std::vector<PlanItem>& items)
{
    const std::size_t shrunk = itemsWith(ItemAction::Shrink, items).size();
    const std::size_t archived = itemsWith(ItemAction::Archive, items).size();
    const std::size_t removed = items.size() - shrunk - archived;
    if (removed == items.size())
        return "Removed " + countOf(removed, "item");
    const std::string spared = (shrunk > 0 ? "Shrank " : "Archived ") + countOf(shrunk + archived, "checkpoint");
    return removed > 0 ? fmt::format("{}, removed {}", spared, countOf(removed, "item")) : spared;
}

class Round {
public:
    Round(Workspace& workspace, const WatchRequest& request, Task& task)
        : m_workspace(workspace)
        , m_request(request)
        , m_task(task)
    {
    }

    Result<> run()
    {
        const PruneRequest prune{.folder = m_request.folder, .rules = m_request.roundRules(), .scope = m_request.scope};
        if (m_request.applies)
            note(recoverBefore(m_workspace, prune, m_task));
        const Plan plan = CAIRN_TRY(planOf(prune));
        result.warnings = plan.notes;
        std::erase_if(result.warnings, [](const Notice& notice) {
            return notice.code == NoticeCode::BudgetInTrash || notice.code == NoticeCode::Archives;
        });
        for (const PlanItem& item : passedOver(plan, plan.skipped)) {
            if (item.reasons.front().why == Why::Other) // a whole run that the rules do not fit
                result.warnings.push_back(
                    {NoticeCode::RunPassedOver, fmt::format("{}: {}.", nameOf(item.path), describe(item.reasons))});
        }
        if (!m_request.applies) {
            result.removed = plan.items;
            result.summary = plan.isEmpty() ? "" : plan.summary;
            return {};
        }
        // A disk that has no room for it is the one that most needs the round.
        if (const Result<> written = writeMemos(m_workspace.fs, plan); !written)
            result.warnings.push_back(
                {NoticeCode::WatchCannotRemember,
                 fmt::format("The watch could not note what it protects ({}).", written.error().text())});
        applyByRun(plan);
        if (m_request.trashLimit)
            CAIRN_TRY(capTrash(*m_request.trashLimit));
        if (!result.removed.empty() || result.freedBytes > 0)
            result.summary =
                fmt::format("{}, and freed {}.", describeDeeds(result.removed), formatBytes(result.freedBytes));
        return {};
    }

    void note(const Result<>& outcome)
    {
        if (!outcome && !result.error)
            result.error = outcome.error();
    }

    WatchRound result;

private:
    Result<Plan> planOf(const Change& change) const
    {
        return makePlan(m_workspace, change, m_request.settings, m_task);
    }

    /// A run that cannot be changed must not let the others fill the disk.
    void applyByRun(const Plan& whole)
    {
        for (const Plan& part : whole.parts)
            applyByRun(part);
        if (whole.transfer)
            return apply(whole);
        if (std::ranges::any_of(whole.changes, &RunChange::isWitness)) // the changes of a run with a mount go together
            return apply(whole);
        std::map<Path, const PlanItem*> items;
        for (const PlanItem& item : whole.items)
            items[item.path] = &item;
        for (const RunChange& change : whole.changes) {
            Plan part{whole.operation};
            part.permanent = whole.permanent;
            part.settleSeconds = whole.settleSeconds;
            part.changes = {change};
            for (const Step& step : change.steps) {
                // The steps that shrink a folder are on its files.
                for (Path path = step.path; isWithin(path, change.run) && path.has_relative_path();
                     path = path.parent_path()) {
                    if (const auto item = items.extract(path))
                        part.items.push_back(*item.mapped());
                }
            }
            std::ranges::sort(part.items, naturalLess,
                              [](const PlanItem& item) { return std::string_view(item.path.native()); });
            apply(std::move(part));
        }
    }

    void apply(Plan plan)
    {
        Outcome outcome = applyPlan(m_workspace.fs, plan, m_task);
        if (outcome.error && outcome.error->kind == ErrorKind::NoSpace && !std::exchange(plan.permanent, true))
            outcome = applyPlan(m_workspace.fs, plan, m_task); // a full disk has no room for a trash of any size
        if (plan.operation != Operation::EmptyTrash)
            std::ranges::move(outcome.items, std::back_inserter(result.removed));
        if (outcome.error)
            return note(Failure(*outcome.error));
        for (const RunChange& change : plan.changes)
            result.freedBytes += plan.permanent ? change.freedBytes : 0;
    }

    Result<> capTrash(std::uint64_t limit)
    {
        applyByRun(
            CAIRN_TRY(planOf(EmptyTrashRequest{.folder = m_request.folder, .limit = limit, .scope = m_request.scope})));
        if (!m_request.rules.fitBytes)
            return {};
        // With every checkpoint kept, a budget can give up only the trash.
        const RetentionRules trashOnly{.permanent = true,
                                       .nestedRuns = m_request.rules.nestedRuns,
                                       .keepNewerThan = INT64_MAX,
                                       .fitBytes = m_request.rules.fitBytes};
        applyByRun(
            CAIRN_TRY(planOf(PruneRequest{.folder = m_request.folder, .rules = trashOnly, .scope = m_request.scope})));
        return {};
    }

    Workspace& m_workspace;
    const WatchRequest& m_request;
    Task& m_task;
};

/// The larger of the last two in each series, since the newest may be half written.
std::uint64_t sizeOfNextSave(const Run& run)
{
    std::uint64_t bytes = 0;
    for (const auto& [name, newestFirst] : seriesOf(run))
        bytes += std::max(newestFirst[0]->bytes, newestFirst[newestFirst.size() > 1 ? 1 : 0]->bytes);
    return bytes;
}

} // namespace

Result<WatchRound> answer(Workspace& workspace, const WatchRequest& request, Task& task)
{
    CAIRN_TRY(checkWatch(request));
    Round look(workspace, request, task);
    std::vector<Run> runs;
    look.note([&]() -> Result<> {
        runs = CAIRN_TRY(scanAll(workspace, request.folder, Depth::Names, task)).runs;
        return runs.empty() ? Result<>() : look.run(); // training may not have saved yet
    }());
    WatchRound& round = look.result;
    if (round.error
        && (round.error->kind == ErrorKind::Usage
            || (round.error->kind == ErrorKind::Cancelled && round.removed.empty())))
        return Failure(*round.error);
    for (const Run& run : runs) {
        if (const std::uint64_t next = sizeOfNextSave(run); workspace.fs.freeSpace(run.path).value_or(next) < next)
            round.warnings.push_back({NoticeCode::DiskNearlyFull,
                                      fmt::format("{}: the disk has no room for its next checkpoint of about {}.",
                                                  nameOf(run.path), formatBytes(next))});
    }
    return std::move(round);
}

} // namespace cairn
