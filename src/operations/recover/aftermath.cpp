// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/recover/aftermath.h"

#include "base/text.h"
#include "journal/runeditor.h"
#include "journal/treestate.h"
#include "operations/plan.h"
#include "operations/purposes.h"
#include "operations/summary.h"

#include <set>

namespace cairn {
namespace {

/// An agent that has not noticed the end of its link still holds the lock.
Result<> awaitAndRecover(FileSystem& fs, const Path& home, Task& task)
{
    constexpr std::chrono::milliseconds pause(250);
    constexpr std::chrono::minutes patience(5);
    for (std::chrono::milliseconds waited{};; waited += pause) {
        const auto editor = RunEditor::open(fs, journalConventions(), home, task);
        if (editor)
            return {};
        if (!editor.failedAs(ErrorKind::Refused) || waited > patience)
            return Failure(editor.error());
        task.describe("Waiting for the change in " + nameOf(home) + " to end");
        CAIRN_TRY(task.sleep(pause));
    }
}

bool keepsNoJournal(Operation operation)
{
    return operation == Operation::EmptyTrash || operation == Operation::Evaluate || operation == Operation::Reflink
           || operation == Operation::DropOrphans;
}

} // namespace

std::vector<PlanItem> itemsChangedBy(FileSystem& fs, const std::vector<JournalEntry>& entries,
                                     std::vector<PlanItem> items)
{
    std::set<Path> changed;
    for (const JournalEntry& entry : entries) {
        for (std::size_t i = 0; entry.status == JournalStatus::Done && i < entry.steps.size(); ++i)
            changed.insert(entry.steps[i].path);
    }
    // Steps go by the paths behind a run's mounts.
    const auto isChanged = [&](const Path& path) {
        const auto folder = fs.resolve(path.parent_path());
        const Path real = folder ? *folder / path.filename() : path;
        const auto inner = changed.lower_bound(real);
        return !path.empty() && (liesInAny(real, changed) || (inner != changed.end() && isWithin(*inner, real)));
    };
    std::erase_if(items, [&](const PlanItem& item) { return !isChanged(item.path) && !isChanged(item.output); });
    for (PlanItem& item : items) {
        if (item.action == ItemAction::Compress || item.action == ItemAction::Restore
            || item.action == ItemAction::Strip)
            item.bytesAfter = sizeOfTree(fs, item.output).value_or(item.bytesAfter);
    }
    return items;
}

Result<Outcome> aftermathOf(FileSystem& fs, const Preview& plan, Task& task)
{
    const bool undoes = plan.operation == Operation::Undo;
    const std::string end = undoes ? plan.detailsAs<UndoDetails>().id : '-' + markOf(plan.id);
    std::vector<JournalEntry> done;
    for (const Path& home : plan.homes) {
        if (!CAIRN_TRY(exists(fs, home)))
            continue;
        CAIRN_TRY(awaitAndRecover(fs, home, task));
        for (JournalEntry& entry : CAIRN_TRY(readJournal(fs, journalConventions(), home))) {
            if (entry.id.ends_with(end) && entry.status == JournalStatus::Done)
                done.push_back(std::move(entry));
        }
    }

    Outcome outcome{
        .id = done.empty() ? std::string() : done.back().id, .skipped = plan.skipped, .folders = plan.homes};
    const auto cutShort = [&](std::string summary) {
        outcome.error = {ErrorKind::Disconnected, {}, "the connection was lost on the way"};
        outcome.summary = std::move(summary);
        return outcome;
    };
    if (keepsNoJournal(plan.operation))
        return cutShort("What was finished stays. A new plan shows what is left.");
    if (undoes && !done.empty())
        return cutShort(fmt::format("By the journal, {} still to be undone.",
                                    countOf(done.size(), "run") + (done.size() == 1 ? " is" : " are")));
    const bool isAllOrNothing =
        plan.homes.size() == 1 && plan.operation != Operation::Compress && plan.operation != Operation::Restore;
    const bool isWhole = undoes || (isAllOrNothing && !done.empty());
    outcome.items = isWhole ? plan.items : itemsChangedBy(fs, done, plan.items);
    if (!undoes && done.empty())
        return cutShort("By the journal, nothing was changed.");
    if (outcome.items.size() < plan.items.size())
        return cutShort(fmt::format("By the journal, {} of {} changed, and the others are as they were.",
                                    outcome.items.size(), countOf(plan.items.size(), "item")));
    outcome.summary = summarizePart(plan, outcome);
    outcome.warnings.push_back(
        {NoticeCode::Recovered, "The connection was lost on the way, but the journal shows that it finished."});
    return outcome;
}

} // namespace cairn
