// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/users.h"
#include "journal/conventions.h"
#include "journal/step.h"
#include "journal/treestate.h"

namespace cairn {

/// In the order in which they follow each other. Only a permanent operation has Deleting, from which there is no way
/// back.
enum class JournalStatus { Started, Deleting, Done, Undoing, Undone };

/// One operation in one run, written before its first step. docs/state.md describes the file.
struct JournalEntry {
    Path run;
    std::string id; ///< the same in every run that the operation touches; later operations sort later
    Purpose purpose;
    JournalStatus status = JournalStatus::Started;
    bool permanent = false;
    std::string time;
    std::string user;
    bool isRevoked = false; ///< a user has undone it, which the rollback of an interrupted change is not
    std::vector<Path> runs; ///< others that the operation touches, whose entries in turn lead to all the rest
    std::vector<Step> steps;
    bool listsAllRuns = true;

    /// "the prune of 2026-03-01 14:05"
    std::string title() const;
    /// Where a step puts what it removes: in the trash, or if it is permanent beside itself, which needs no new folder.
    Path trashPlace(std::size_t step) const;
    /// Gives each step of a replacement its partner.
    void pairSteps();
    bool isOpen() const { return status != JournalStatus::Done && status != JournalStatus::Undone; }
};

/// What the entry of `all[index]` lists. The first lists them all. The others list it and their neighbours, so that the
/// journal grows only as the number of runs does, and one run that has been moved away cuts no other off.
std::vector<Path> runsToList(const std::vector<Path>& all, std::size_t index);

/// The lodgers that an entry changes. Empty if it also changes anything else in their host.
std::set<Path> lodgersOf(FileSystem& fs, const JournalEntry& entry);
/// Whether two entries of a host change different lodgers, so that either can be undone first.
bool areApart(FileSystem& fs, const JournalEntry& one, const JournalEntry& other);
/// A folder among `owners` that has no state stands for its part of its host, whose other entries are then out of
/// scope.
bool isInScope(FileSystem& fs, const JournalEntry& entry, const std::set<Path>& owners);

/// Oldest first. An entry that is damaged, of a later version, or names a path outside the run is an error.
Result<std::vector<JournalEntry>> readJournal(FileSystem& fs, const Conventions& conventions, const Path& run);
/// Atomic and durable. A permanent entry that the run's disk has no room for goes to the user's state folder.
Result<> writeJournalEntry(FileSystem& fs, const JournalEntry& entry);
Result<> removeJournalEntry(FileSystem& fs, const JournalEntry& entry);

/// An id that sorts after `newest`, even if that came from a host whose clock is ahead.
/// With a `mark`, it ends in that, so that whoever knows the mark can find the operation.
std::string newOperationId(std::string_view newest, std::string_view mark = {});

} // namespace cairn
