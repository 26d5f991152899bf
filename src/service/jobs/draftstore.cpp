// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/jobs/draftstore.h"

#include <algorithm>

namespace cairn {

void DraftStore::add(WholeJob job)
{
    constexpr std::size_t mostDrafts = 4;
    const std::scoped_lock lock(m_mutex);
    m_jobs.push_back(std::move(job));
    if (m_jobs.size() > mostDrafts)
        m_jobs.pop_front();
}

std::optional<WholeJob> DraftStore::take(const Path& folder)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = std::ranges::find_if(m_jobs, [&](const WholeJob& job) { return job.draft.job == folder; });
    if (found == m_jobs.end())
        return std::nullopt;
    WholeJob job = std::move(*found);
    m_jobs.erase(found);
    return job;
}

} // namespace cairn
