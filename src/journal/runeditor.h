// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/entry.h"

namespace cairn {

/// Changes one run, holding its lock. Whatever the instant at which it is interrupted, each checkpoint is whole in
/// its old form or its new one, and the next editor finishes or rolls back what was begun.
class RunEditor {
public:
    /// Takes the lock, then recovers from any interrupted change.
    static Result<RunEditor> open(FileSystem& fs, const Conventions& conventions, const Path& run, Task& task);

    /// Of the run's latest operation; empty if it has had none.
    std::string newestId() const;

    /// How far the clock of the run's disk is behind ours.
    Timestamp diskLag() const { return m_locks.back()->diskLag; }

    /// Journals and takes the steps of `entry`. Moves and copies are all or nothing. Files are compressed or restored
    /// one by one, and those that are done stay so. `taken` receives the steps that are in effect, even on failure.
    /// A permanent entry that installs nothing needs no free space.
    /// If the run has an entry of that id, this goes on with that operation, so that one undo takes back both.
    Result<> perform(JournalEntry entry, std::vector<Step>& taken);
    Result<> undo(std::string_view id);
    /// Deletes a folder of the trash. It needs no free space.
    Result<> purge(const Path& folder);

private:
    RunEditor(FileSystem& fs, const Conventions& conventions, Path run, Task& task);

    Result<> lock();
    Result<> recover();
    Result<> stageCopies(JournalEntry& entry);
    Result<std::size_t> joinEarlierAttempt(JournalEntry& entry);
    Result<> takeSteps(const JournalEntry& entry, std::size_t first, std::vector<std::size_t>& postponed);
    Result<> settle(JournalEntry& entry);
    Result<> takeBack(JournalEntry& entry);
    Result<> commitToDeleting(JournalEntry& entry);
    Result<> finishDeleting(JournalEntry& entry, const std::vector<std::size_t>& postponed);
    Result<> close(JournalEntry& entry, JournalStatus status);

    FileSystem& m_fs;
    const Conventions& m_conventions;
    Path m_run;
    Task& m_task;
    std::vector<std::unique_ptr<FileLock>> m_locks;
    std::vector<JournalEntry> m_journal;
};

} // namespace cairn
