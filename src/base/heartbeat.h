// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"
#include "base/worker.h"

#include <condition_variable>
#include <mutex>
#include <set>

namespace cairn {

/// Renews the modification time of every lease that this process holds, once a minute, from one thread.
/// Any thread may call it.
class Heartbeat {
public:
    static Heartbeat& shared();

    void add(const Path& lease);
    void remove(const Path& lease);

    /// Refused while this process holds a lease that has been taken from it, as happens when it is suspended for long.
    /// It looks at the disk only if a beat is overdue, so it is cheap enough to precede every change.
    Result<> requireNoneLost();

private:
    void run(const std::stop_token& stop);
    /// The caller holds the mutex.
    void beatIfDue();

    std::mutex m_mutex;
    std::condition_variable_any m_added;
    std::set<Path> m_held;
    std::set<Path> m_lost;
    std::chrono::seconds m_lastBeat{};
    Worker m_worker;
};

} // namespace cairn
