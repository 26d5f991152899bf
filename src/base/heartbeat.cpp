// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/heartbeat.h"

#include "base/descriptor.h"

#include <sys/stat.h>

#include <csignal>

namespace cairn {
namespace {

constexpr std::chrono::minutes beatInterval(1);

/// Unlike steady_clock, this goes on while the machine sleeps.
std::chrono::seconds timeSinceBoot()
{
    timespec time{};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds(time.tv_sec);
}

/// A write is stamped by the disk's own clock, and needs no right to set times. Setting the time needs no space.
Result<> touch(const Path& lease)
{
    const Descriptor file = CAIRN_TRY(openDescriptor(lease, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, "cannot renew"));
    const bool written = ::pwrite(file.get(), "\n", 1, 0) == 1 && ::fdatasync(file.get()) == 0;
    if (!written && ::futimens(file.get(), nullptr) != 0)
        return systemFailure(errno, lease, "cannot renew");
    return {};
}

} // namespace

Heartbeat& Heartbeat::shared()
{
    static Heartbeat instance;
    return instance;
}

void Heartbeat::add(const Path& lease)
{
    const std::scoped_lock lock(m_mutex);
    if (m_held.empty())
        m_lastBeat = timeSinceBoot();
    if (!m_worker.wasStarted())
        m_worker = Worker([this](const std::stop_token& stop) { run(stop); });
    m_held.insert(lease);
    m_added.notify_one();
}

void Heartbeat::remove(const Path& lease)
{
    const std::scoped_lock lock(m_mutex);
    m_held.erase(lease);
    m_lost.erase(lease);
}

Result<> Heartbeat::requireNoneLost()
{
    const std::scoped_lock lock(m_mutex);
    beatIfDue();
    if (m_lost.empty())
        return {};
    return fail(ErrorKind::Refused, m_lost.begin()->parent_path(),
                "this Cairn lost its lock while it was suspended or cut off, so it has stopped; the next change "
                "finishes or rolls back its work");
}

void Heartbeat::run(const std::stop_token& stop)
{
    // Signals are for the threads that do the work.
    sigset_t signals{};
    ::sigfillset(&signals);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::unique_lock lock(m_mutex);
    while (!stop.stop_requested()) {
        m_added.wait(lock, stop, [this] { return !m_held.empty(); });
        beatIfDue();
        // Short waits, because a wait does not count the time for which the machine slept.
        m_added.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    }
}

void Heartbeat::beatIfDue()
{
    const std::chrono::seconds time = timeSinceBoot();
    if (time - m_lastBeat < beatInterval)
        return;
    m_lastBeat = time;
    for (const Path& lease : m_held) {
        // One that went with its whole folder was moved, not taken. Any other failure is tried again at the next beat.
        const bool isGone = touch(lease).failedAs(ErrorKind::NotFound);
        if (isGone && ::access(lease.parent_path().c_str(), F_OK) == 0)
            m_lost.insert(lease);
    }
}

} // namespace cairn
