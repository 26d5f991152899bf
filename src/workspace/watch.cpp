// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/watch.h"

#include "actions/summary.h"
#include "base/text.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

class Round {
public:
    Round(const Workspace& workspace, const Path& folder, const WatchOptions& options, const ChangeOptions& change,
          Task& task)
        : m_workspace(workspace)
        , m_folder(folder)
        , m_options(options)
        , m_change(change)
        , m_task(task)
    {
    }

    Result<> run()
    {
        if (m_options.applies)
            note(m_workspace.recover({m_folder}, m_task));
        const Plan plan = CAIRN_TRY(m_workspace.planPrune(m_folder, m_options.roundRules(), m_change, m_task));
        result.warnings = plan.notes;
        std::erase_if(result.warnings, [](const std::string& text) { return contains(text, "in the trash already"); });
        for (const PlanItem& item : passedOver(plan, plan.skipped)) {
            if (item.reasons.front().why == Why::Other) // a whole run that the rules do not fit
                result.warnings.push_back(fmt::format("{}: {}.", nameOf(item.path), describe(item.reasons)));
        }
        if (!m_options.applies) {
            result.removed = plan.items;
            result.summary = plan.isEmpty() ? "" : summarize(plan);
            return {};
        }
        // A disk that has no room for it is the one that most needs the round.
        if (const Result<> written = m_workspace.remember(plan); !written)
            result.warnings.push_back(
                fmt::format("The watch could not note what it protects ({}).", written.error().text()));
        applyByRun(plan);
        if (m_options.trashLimit)
            CAIRN_TRY(capTrash(*m_options.trashLimit));
        if (!result.removed.empty() || result.freedBytes > 0)
            result.summary = fmt::format("Removed {}, and freed {}.", countOf(result.removed.size(), "item"),
                                         formatBytes(result.freedBytes));
        return {};
    }

    void note(const Result<>& outcome)
    {
        if (!outcome && !result.error)
            result.error = outcome.error();
    }

    WatchRound result;

private:
    /// A run that cannot be changed must not let the others fill the disk.
    void applyByRun(const Plan& whole)
    {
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
                if (const auto item = items.find(step.path); item != items.end())
                    part.items.push_back(*item->second);
            }
            apply(std::move(part));
        }
    }

    void apply(Plan plan)
    {
        Outcome outcome = m_workspace.apply(plan, m_task);
        if (outcome.error && outcome.error->kind == ErrorKind::NoSpace && !std::exchange(plan.permanent, true))
            outcome = m_workspace.apply(plan, m_task); // a full disk has no room for a trash of any size
        if (plan.operation == Operation::Prune)
            std::ranges::move(outcome.items, std::back_inserter(result.removed));
        if (outcome.error)
            return note(Failure(*outcome.error));
        for (const RunChange& change : plan.changes)
            result.freedBytes += plan.permanent ? change.freedBytes : 0;
    }

    Result<> capTrash(std::uint64_t limit)
    {
        applyByRun(CAIRN_TRY(m_workspace.planEmptyTrash(m_folder, m_task, limit)));
        if (!m_options.rules.fitBytes)
            return {};
        // With every checkpoint kept, a budget can give up only the trash.
        const RetentionRules trashOnly{.permanent = true,
                                       .nestedRuns = m_options.rules.nestedRuns,
                                       .keepNewerThan = INT64_MAX,
                                       .fitBytes = m_options.rules.fitBytes};
        applyByRun(CAIRN_TRY(m_workspace.planPrune(m_folder, trashOnly, m_change, m_task)));
        return {};
    }

    const Workspace& m_workspace;
    const Path& m_folder;
    const WatchOptions& m_options;
    const ChangeOptions& m_change;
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
    Round look(workspace, folder, options, change, task);
    std::vector<Run> runs;
    look.note([&]() -> Result<> {
        runs = CAIRN_TRY(workspace.scan(folder, Depth::Names, task)).runs;
        return runs.empty() ? Result<>() : look.run(); // training may not have saved yet
    }());
    WatchRound& round = look.result;
    if (round.error
        && (round.error->kind == ErrorKind::Usage
            || (round.error->kind == ErrorKind::Cancelled && round.removed.empty())))
        return Failure(*round.error);
    for (const Run& run : runs) {
        if (const std::uint64_t next = sizeOfNextSave(run); workspace.freeSpace(run.path).value_or(next) < next)
            round.warnings.push_back(fmt::format("{}: the disk has no room for its next checkpoint of about {}.",
                                                 nameOf(run.path), formatBytes(next)));
    }
    return std::move(round);
}

} // namespace cairn
