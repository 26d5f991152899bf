// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/notice.h"
#include "base/result.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>

namespace cairn {

struct Progress {
    std::string activity;
    std::uint64_t done = 0;
    std::uint64_t total = 0;      ///< 0 while unknown
    std::optional<Notice> notice; ///< set in one report only

    CAIRN_FIELDS(activity, done, total, notice)
};

/// The link between long work and whoever waits for it: progress goes out, a request to stop comes in.
/// Used by one thread, on which the observer is called.
class Task {
public:
    using Observer = std::function<void(const Progress&)>;

    Task() = default;
    Task(std::stop_token stop, Observer observer);

    /// Fails as Cancelled once a stop has been requested.
    Result<> check() const;

    /// Waits that long, or fails as Cancelled as soon as a stop is requested.
    Result<> sleep(std::chrono::milliseconds time) const;

    /// Starts counting anew towards `total`.
    void begin(std::uint64_t total);
    void describe(std::string activity);
    /// The same is not told twice in a row.
    void notify(const Notice& notice);
    /// Reports the progress of work that is done elsewhere.
    void relay(Progress progress);
    /// Counts finished work, then acts as check().
    Result<> advance(std::uint64_t amount);
    void advanceTo(std::uint64_t done);
    std::uint64_t done() const { return m_progress.done; }

    /// A task that stops with this one and reports nothing, for work that the total does not include.
    Task quiet() const { return {m_stop, {}}; }
    /// The same for work on another thread, whose progress goes to `observer`.
    Task observedBy(Observer observer) const { return {m_stop, std::move(observer)}; }

private:
    void report() const;

    std::stop_token m_stop;
    Observer m_observer;
    Progress m_progress;
    Notice m_lastNotice;
};

} // namespace cairn
