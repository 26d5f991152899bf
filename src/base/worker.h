// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>

namespace cairn {

/// One job on a thread of its own, beside whatever the caller goes on to do. To divide one job among the cores, see
/// parallel.h, which is built on this. Nothing else starts a thread.
class Worker {
public:
    using Work = std::function<void(const std::stop_token&)>;

    Worker() = default;
    /// What `work` holds is let go on its thread. Destroying or replacing the worker asks it to stop, and waits for it.
    explicit Worker(Work work);

    void requestStop() { m_thread.request_stop(); }
    /// Whether the work has ended within that time. What it wrote may then be read.
    bool waitFor(std::chrono::milliseconds time) const;
    bool wasStarted() const { return m_thread.joinable(); }

private:
    std::future<void> m_ended;
    std::jthread m_thread;
};

} // namespace cairn
