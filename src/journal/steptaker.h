// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/entry.h"

namespace cairn {

/// Takes and reverses the single steps of a journal entry. The caller holds the run's lock.
class StepTaker {
public:
    StepTaker(FileSystem& fs, const Conventions& conventions, const JournalEntry& entry, Task& task)
        : m_fs(fs)
        , m_conventions(conventions)
        , m_entry(entry)
        , m_task(task)
    {
    }

    /// The new file of a transcode step, synced and matched, in stagedPlace().
    struct Staged {
        std::string sourceState; ///< stateOf() the original before it was read
        std::uint64_t size = 0;  ///< if it was compressed; with its pack
    };
    using Stager = std::function<Result<Staged>()>;

    Result<> take(std::size_t index);
    /// Takes a transcode step, whose new file `stager` gets from a stage() on any thread.
    Result<> take(std::size_t index, const Stager& stager);
    /// It changes nothing that a user sees.
    Result<Staged> stage(std::size_t index, bool forwards = true);
    /// Does nothing if the step is not in effect, so it can be repeated. It never overwrites.
    Result<> reverse(std::size_t index);
    /// An interruption can leave a file both compressed and plain. The output goes if they are shown to hold the same.
    Result<> dropDuplicate(const Step& step);
    /// A journal that came with a downloaded run could otherwise reach outside it through a link.
    Result<> requireInsideRun(const Path& path);

    /// The original that the step deleted, if it is still open. Closing it frees its blocks, which takes a while.
    SourcePtr takeDeleted() { return std::move(m_deleted); }

    /// Gives the folder around the step's path its time back, if the step asks for that.
    void keepFolderTime(const Step& step);

    /// Where a step's new file or copy is written before it takes its name.
    Path stagedPlace(std::size_t index) const;
    /// Where the copies go that a reversal takes away.
    Path asideFolder() const;

private:
    Result<> takeTrash(std::size_t index);
    Result<> reverseTranscode(std::size_t index);
    Result<> replace(std::size_t removal, std::size_t install);
    Result<> uninstall(std::size_t index);
    Result<> transcode(std::size_t index, bool forwards, const Stager& stager);
    Result<std::uint64_t> compress(const TranscodeStep& step, const Path& from, const Path& to, const Path& staged);
    Result<> moveBack(const Path& from, const Path& to);
    Result<> reverseRecord(const Step& step);
    Result<> relist(const Path& record, const std::string& current, std::string_view earlier);
    Result<bool> holdsCopy(const Path& path, const Step& install);
    Result<> swap(const Path& one, const Path& other);
    Result<> keepingFolderTime(const Step& step, Result<> outcome);

    FileSystem& m_fs;
    const Conventions& m_conventions;
    const JournalEntry& m_entry;
    Task& m_task;
    SourcePtr m_deleted;
};

} // namespace cairn
