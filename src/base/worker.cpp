// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/worker.h"

namespace cairn {

Worker::Worker(Work work)
{
    std::promise<void> ended;
    m_ended = ended.get_future();
    m_thread = std::jthread([job = std::move(work), end = std::move(ended)](const std::stop_token& stop) mutable {
        job(stop);
        job = nullptr;
        end.set_value();
    });
}

bool Worker::waitFor(std::chrono::milliseconds time) const
{
    return m_ended.wait_for(time) == std::future_status::ready;
}

} // namespace cairn
