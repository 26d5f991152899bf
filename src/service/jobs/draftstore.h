// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "batch/record.h"

#include <deque>
#include <mutex>
#include <optional>

namespace cairn {

/// The last few jobs that clients have seen and may yet submit. Any thread may call it.
class DraftStore {
public:
    void add(WholeJob job);
    std::optional<WholeJob> take(const Path& folder);

private:
    std::mutex m_mutex;
    std::deque<WholeJob> m_jobs;
};

} // namespace cairn
