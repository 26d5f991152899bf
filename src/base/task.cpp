// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/task.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace cairn {

Task::Task(std::stop_token stop, Observer observer)
    : m_stop(std::move(stop))
    , m_observer(std::move(observer))
{
}

Result<> Task::check() const
{
    if (m_stop.stop_requested())
        return fail(ErrorKind::Cancelled, {}, "cancelled");
    return {};
}

Result<> Task::sleep(std::chrono::milliseconds time) const
{
    // It polls, because a stop callback would run inside the signal handler that requests the stop.
    constexpr std::chrono::milliseconds slice(50);
    for (; time.count() > 0 && check(); time -= slice)
        std::this_thread::sleep_for(std::min(time, slice));
    return check();
}

void Task::begin(std::uint64_t total)
{
    m_progress.done = 0;
    m_progress.total = total;
    report();
}

void Task::describe(std::string activity)
{
    m_progress.activity = std::move(activity);
    report();
}

void Task::notify(const Notice& notice)
{
    if (std::exchange(m_lastNotice, notice) == notice)
        return;
    m_progress.notice = notice;
    report();
    m_progress.notice.reset();
}

void Task::relay(Progress progress)
{
    m_progress = std::move(progress);
    report();
    m_progress.notice.reset();
}

Result<> Task::advance(std::uint64_t amount)
{
    advanceTo(m_progress.done + amount);
    return check();
}

void Task::advanceTo(std::uint64_t done)
{
    m_progress.done = std::min(done, m_progress.total);
    report();
}

void Task::report() const
{
    if (m_observer)
        m_observer(m_progress);
}

} // namespace cairn
