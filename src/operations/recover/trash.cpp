// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/recover/trash.h"

#include "base/text.h"
#include "catalog/state/runstate.h"
#include "codec/pack/container.h"
#include "operations/planners.h"
#include "operations/purposes.h"

#include <algorithm>

namespace cairn {
namespace {

/// Item by item if the journal says what those are.
Result<> addItems(FileSystem& fs, TrashBatch& batch, const std::vector<JournalEntry>& journal)
{
    const std::string name = nameOf(batch.folder);
    const auto entry = std::ranges::find(journal, name.substr(0, name.find('.')), &JournalEntry::id);
    const bool isAside = name.ends_with(".undone");
    if (entry == journal.end() || (entry->id != name && !isAside)) {
        const std::uint64_t bytes = CAIRN_TRY(sizeOfTree(fs, batch.folder));
        batch.items.push_back({batch.folder, bytes, {{Why::Other, "left by an interrupted change"}}});
        return {};
    }
    if (!isAside)
        batch.entry = *entry;
    for (const Step& step : entry->steps) {
        const Path place = batch.folder / relativePath(step.path, batch.run);
        const bool leftSomething = isAside ? step.is<InstallStep>() : step.is<TrashStep>();
        if (leftSomething && CAIRN_TRY(exists(fs, place))) {
            const std::uint64_t bytes = CAIRN_TRY(sizeOfTree(fs, place));
            batch.items.push_back({step.path,
                                   bytes,
                                   {{Why::Other, (isAside ? "set aside by undoing " : "removed by ") + entry->title()}},
                                   place});
        }
    }
    return {};
}

/// What one change put in the trash goes together, since half of it could not be undone.
std::optional<Reason> reasonToSpare(const TrashBatch& batch, const ScopeFilter& scope)
{
    const auto isExcluded = [&](const PlanItem& item) {
        return scope.touches(item.path) || scope.touches(item.output);
    };
    const auto item = std::ranges::find_if(batch.items, isExcluded);
    if (item == batch.items.end())
        return std::nullopt;
    return Reason{Why::OutOfScope, "excluded with " + nameOf(item->path)};
}

} // namespace

Result<std::vector<TrashBatch>> listTrash(FileSystem& fs, const std::vector<Path>& runs)
{
    std::vector<TrashBatch> batches;
    const std::set<Path> owners(runs.begin(), runs.end());
    for (const Path& run : runs) {
        if (!CAIRN_TRY(exists(fs, trashFolder(run))))
            continue;
        const std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, journalConventions(), run));
        for (const DirEntry& operation : CAIRN_TRY(fs.list(trashFolder(run)))) {
            const auto entry =
                std::ranges::find(journal, operation.name.substr(0, operation.name.find('.')), &JournalEntry::id);
            if (!isInScope(fs, entry == journal.end() ? JournalEntry{run} : *entry, owners))
                continue;
            batches.push_back({run, trashFolder(run) / operation.name});
            CAIRN_TRY(addItems(fs, batches.back(), journal));
        }
    }
    std::ranges::stable_sort(batches, {}, [](const TrashBatch& batch) { return nameOf(batch.folder); });
    return batches;
}

std::uint64_t addUnusedPacks(const FreedSpace& freed, const Path& home, Plan& plan)
{
    const std::uint64_t unused = freed.unusedPacksIn(home);
    if (unused > 0) {
        plan.items.push_back(
            {pack::storeOf(home), unused, {{Why::Other, "the packed data of checkpoints that Cairn has removed"}}});
        plan.add({home});
    }
    return unused;
}

void noteUnusedPacks(FileSystem& fs, Plan& plan, const Task& task)
{
    std::set<std::string_view> listed;
    for (const PlanItem& item : plan.items)
        listed.insert(item.path.native());
    for (const RunChange& change : plan.changes) {
        const bool isListed = listed.contains(pack::storeOf(change.run).native());
        if (const std::uint64_t unused = isListed ? 0 : FreedSpace(fs, {change.run}, task).unusedPacksIn(change.run);
            unused > 0)
            plan.note(NoticeCode::ClearsPacks,
                      fmt::format("This also clears {} of packed data in {}, whose checkpoints Cairn has removed.",
                                  formatBytes(unused), nameOf(change.run)));
    }
}

void addKeepersOfPacks(const FreedSpace& freed, Plan& plan)
{
    std::set<Path> homes = freed.homesOfPacks();
    for (const RunChange& change : plan.changes)
        homes.erase(change.run);
    for (const Path& home : homes)
        plan.add({.run = home, .isWitness = true});
}

void noteRebasings(const FreedSpace& freed, Plan& plan)
{
    if (const std::size_t count = freed.rebasings(); count > 0)
        plan.note(NoticeCode::RecodesPacks,
                  fmt::format("When the space is freed, {} will be coded anew against what stays. The "
                              "figure allows for that, by an estimate.",
                              countOf(count, "packed file")));
}

Result<> addPurge(FileSystem& fs, const TrashBatch& batch, Plan& plan)
{
    RunChange change{batch.run, {{batch.folder, PurgeStep()}}};
    CAIRN_TRY(expect(fs, change, batch.folder));
    plan.add(std::move(change));
    return {};
}

Result<Plan> planEmptyTrash(FileSystem& fs, const std::vector<Path>& runs, std::optional<std::uint64_t> limit,
                            const std::map<Path, Reason>& spared, const ScopeFilter& scope, const Task& task)
{
    Plan plan{Operation::EmptyTrash};
    plan.permanent = true;
    std::vector<TrashBatch> batches;
    for (TrashBatch& batch : CAIRN_TRY(listTrash(fs, runs))) {
        const auto reason = spared.contains(batch.run) ? spared.at(batch.run) : reasonToSpare(batch, scope);
        for (const PlanItem& item : reason ? batch.items : std::vector<PlanItem>())
            plan.skipped.push_back({item.path, item.bytes, {*reason}, item.output});
        if (!reason)
            batches.push_back(std::move(batch));
    }
    std::vector<Files> files;
    std::uint64_t held = 0;
    FreedSpace freed(fs, {runs.begin(), runs.end()}, task);
    std::vector<std::uint64_t> sizes;
    for (const TrashBatch& batch : batches) {
        const Files& own = files.emplace_back(CAIRN_TRY(filesBeneath(fs, {batch.folder})));
        held += sizes.emplace_back(limit ? std::max(allocatedTo(own), freed.gainFrom(own)) : 0);
    }
    for (std::size_t i = 0; i < batches.size(); ++i) {
        if (limit && (held <= *limit || !batches[i].isExpendable()))
            continue;
        CAIRN_TRY(addPurge(fs, batches[i], plan));
        std::ranges::copy(batches[i].items, std::back_inserter(plan.items));
        plan.add({.run = batches[i].run, .freedBytes = freed.gainFrom(files[i])});
        freed.add(files[i]);
        held -= sizes[i];
    }
    plan.freedBytes = freed.bytes();
    for (const Path& run : limit ? std::vector<Path>() : runs)
        plan.freedBytes += spared.contains(run) ? 0 : addUnusedPacks(freed, run, plan);
    addKeepersOfPacks(freed, plan);
    noteRebasings(freed, plan);
    CAIRN_TRY(task.check());
    return plan;
}

} // namespace cairn
