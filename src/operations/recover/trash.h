// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/entry.h"
#include "operations/plan.h"
#include "operations/space.h"

namespace cairn {

/// What one operation left in the trash.
struct TrashBatch {
    Path run;
    Path folder;
    std::optional<JournalEntry> entry; ///< absent for what an undo set aside
    std::vector<PlanItem> items;       ///< `path` is where each was, and `output` where it lies

    /// Whether a limit on space may delete it unasked. A previous best may exist nowhere else, and so is not.
    bool isExpendable() const { return entry && entry->purpose.thinsOut && !entry->isOpen(); }
};

/// Oldest first.
Result<std::vector<TrashBatch>> listTrash(FileSystem& fs, const std::vector<Path>& runs);

/// Makes a plan clear the packs of `home` whose references Cairn has removed. Returns what that frees.
std::uint64_t addUnusedPacks(const FreedSpace& freed, const Path& home, Plan& plan);
/// Every change clears those, so its plan says so.
void noteUnusedPacks(FileSystem& fs, Plan& plan, const Task& task);

/// Brings into the plan the homes whose packs it frees by deleting references that lie behind a mount.
void addKeepersOfPacks(const FreedSpace& freed, Plan& plan);

/// Says so if freeing the plan's bytes means re-basing packs.
void noteRebasings(const FreedSpace& freed, Plan& plan);

/// Makes a plan delete the batch for good.
Result<> addPurge(FileSystem& fs, const TrashBatch& batch, Plan& plan);

} // namespace cairn
