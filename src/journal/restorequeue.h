// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/worker.h"
#include "journal/steptaker.h"

#include <atomic>
#include <deque>

namespace cairn {

/// Stages the files of an entry's restore steps two at a time, if there is ample room. A file takes one writer at once,
/// and none while it is synced, so one alone keeps neither the cores nor the disk busy.
/// It only writes to the staging folder, and not after it is destroyed.
class RestoreQueue {
public:
    RestoreQueue(FileSystem& fs, const Conventions& conventions, const JournalEntry& entry, Task& task);
    RestoreQueue(const RestoreQueue&) = delete;
    RestoreQueue& operator=(const RestoreQueue&) = delete;

    /// Waits for the file of that step, advancing the task. Ask for each restore step in turn.
    Result<StepTaker::Staged> await(std::size_t index);

private:
    struct Started {
        Result<StepTaker::Staged> staged;
        Worker worker; ///< last, so that it ends before the rest does
    };

    Result<StepTaker::Staged> awaitFirst();
    void start(std::size_t index);
    bool mayOverlap(const Step& step, const Step& next) const;

    FileSystem& m_fs;
    const Conventions& m_conventions;
    const JournalEntry& m_entry;
    Task& m_task;
    bool m_hasOverlapped = false;
    bool m_isShortOfRoom = false;

    std::atomic<std::uint64_t> m_unreported = 0;
    std::deque<Started> m_started; ///< last, so that they end before the rest does
};

} // namespace cairn
