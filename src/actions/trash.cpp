// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/journal.h"
#include "actions/planners.h"
#include "catalog/runstate.h"

#include <algorithm>

namespace cairn {
namespace {

/// Lists what one operation left in the trash, item by item if its journal entry says what those are.
Result<> addItems(FileSystem& fs, const Path& folder, const std::vector<JournalEntry>& journal, Plan& plan)
{
    const auto entry = std::ranges::find(journal, nameOf(folder), &JournalEntry::id);
    if (entry == journal.end()) {
        const std::uint64_t bytes = CAIRN_TRY(sizeOfTree(fs, folder));
        plan.items.push_back({folder, bytes, {{Why::Other, "set aside by an undo or an interrupted change"}}});
        return {};
    }
    for (const Step& step : entry->steps) {
        if (const Path place = entry->trashPlace(step.path);
            step.kind == StepKind::Trash && CAIRN_TRY(exists(fs, place))) {
            const std::uint64_t bytes = CAIRN_TRY(sizeOfTree(fs, place));
            plan.items.push_back({step.path, bytes, {{Why::Other, "removed by " + entry->title()}}, place});
        }
    }
    return {};
}

} // namespace

Result<Plan> planEmptyTrash(FileSystem& fs, const std::vector<Path>& runs)
{
    Plan plan{Operation::EmptyTrash};
    plan.permanent = true;
    for (const Path& run : runs) {
        if (!CAIRN_TRY(exists(fs, trashFolder(run))))
            continue;
        const std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, run));
        std::vector<DirEntry> operations = CAIRN_TRY(fs.list(trashFolder(run)));
        std::ranges::sort(operations, {}, &DirEntry::name);
        RunChange change{run};
        for (const DirEntry& operation : operations) {
            const Path folder = trashFolder(run) / operation.name;
            CAIRN_TRY(addItems(fs, folder, journal, plan));
            CAIRN_TRY(expect(fs, change, folder));
            change.steps.push_back({StepKind::Purge, folder});
        }
        if (!change.steps.empty())
            plan.changes.push_back(std::move(change));
    }
    plan.freedBytes = bytesOf(plan.items);
    return plan;
}

} // namespace cairn
