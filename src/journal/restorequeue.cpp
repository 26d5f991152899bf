// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/restorequeue.h"

#include "journal/staging.h"

#include <utility>

namespace cairn {
namespace {

constexpr std::chrono::milliseconds reportInterval(50);

} // namespace

RestoreQueue::RestoreQueue(FileSystem& fs, const Conventions& conventions, const JournalEntry& entry, Task& task)
    : m_fs(fs)
    , m_conventions(conventions)
    , m_entry(entry)
    , m_task(task)
{
}

Result<StepTaker::Staged> RestoreQueue::await(std::size_t index)
{
    CAIRN_TRY(m_task.check());
    CAIRN_TRY(makeFolders(m_fs, stagingFolder(m_entry.run)));
    if (m_started.empty())
        start(index);
    if (index + 1 < m_entry.steps.size() && mayOverlap(m_entry.steps[index], m_entry.steps[index + 1]))
        start(index + 1);
    m_hasOverlapped = m_hasOverlapped || m_started.size() > 1;
    auto staged = awaitFirst();
    if (!staged.failedAs(ErrorKind::NoSpace) || !m_hasOverlapped || std::exchange(m_isShortOfRoom, true))
        return staged;

    // A quota does not show in the free space, and may have room for one file only.
    m_started.clear();
    CAIRN_TRY(removeTree(m_fs, StepTaker(m_fs, m_conventions, m_entry, m_task).stagedPlace(index + 1)));
    start(index);
    return awaitFirst();
}

Result<StepTaker::Staged> RestoreQueue::awaitFirst()
{
    for (bool isReady = false; !isReady;) {
        isReady = m_started.front().worker.waitFor(reportInterval);
        CAIRN_TRY(m_task.advance(m_unreported.exchange(0)));
    }
    auto staged = std::move(m_started.front().staged);
    m_started.pop_front();
    return staged;
}

void RestoreQueue::start(std::size_t index)
{
    Started& started = m_started.emplace_back();
    started.worker = Worker([this, index, &started](const std::stop_token& stop) {
        std::uint64_t done = 0;
        Task task(stop, [&](const Progress& progress) {
            m_unreported += progress.done - std::exchange(done, progress.done);
        });
        task.begin(UINT64_MAX);
        started.staged = StepTaker(m_fs, m_conventions, m_entry, task).stage(index);
    });
}

/// The plan made sure of room for one file at a time only, and a trainer may be writing to the same disk.
bool RestoreQueue::mayOverlap(const Step& step, const Step& next) const
{
    if (m_isShortOfRoom || !next.asRestore())
        return false;
    return roomIn(m_fs, m_entry.run).value_or(0) / 2 > step.asRestore()->outputBytes + next.asRestore()->outputBytes;
}

} // namespace cairn
