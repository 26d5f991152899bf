// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/journal.h"

namespace cairn {

/// Changes one run, holding its lock. Whatever the instant at which it is interrupted, each checkpoint is whole in
/// its old form or its new one, and the next editor finishes or rolls back what was begun.
class RunEditor {
public:
    /// Takes the lock, then recovers from any interrupted change.
    static Result<RunEditor> open(FileSystem& fs, const Path& run, Task& task);

    /// Of the run's latest operation; empty if it has had none.
    std::string newestId() const;

    /// Journals and takes the steps of `entry`. Moves and copies are all or nothing. Files are compressed or restored
    /// one by one, and those that are done stay so. `taken` receives the steps that are in effect, even on failure.
    Result<> perform(JournalEntry entry, std::vector<Step>& taken);
    Result<> undo(std::string_view id);
    /// Deletes a folder of the trash. It needs no free space.
    Result<> purge(const Path& folder);

private:
    RunEditor(FileSystem& fs, Path run, Task& task, std::unique_ptr<FileLock> lock);

    Result<> recover();
    Result<> settle(JournalEntry& entry);
    Result<> takeStep(const JournalEntry& entry, std::size_t index);
    Result<> takeBack(JournalEntry& entry);
    Result<> reverseStep(const JournalEntry& entry, std::size_t index);
    Result<> transcode(const Step& step, bool forwards, const Path& staged, bool mustShrink);
    Result<> dropDuplicate(const Step& step, const Path& duplicate);
    Result<> tidy(const JournalEntry& entry);
    Result<> requireInsideRun(const Path& path);

    Path stagingFolder() const;
    Path stagedPlace(const JournalEntry& entry, std::size_t index) const;
    Path asideFolder(const JournalEntry& entry) const;

    FileSystem& m_fs;
    Path m_run;
    Task& m_task;
    std::unique_ptr<FileLock> m_lock;
    std::vector<JournalEntry> m_journal;
};

} // namespace cairn
