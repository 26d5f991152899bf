// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/roster.h"

#include "policy/leaderboard.h"

#include <algorithm>

namespace cairn {

void Roster::add(const Run& run)
{
    constexpr std::size_t mostRuns = 100'000;
    auto kept = std::make_shared<const Run>(essentialsOf(run));
    const std::scoped_lock lock(m_mutex);
    if (m_runs.size() >= mostRuns)
        m_runs.clear();
    m_runs[run.path] = std::move(kept);
}

std::shared_ptr<const Run> Roster::find(const Path& run)
{
    const std::scoped_lock lock(m_mutex);
    const auto found = m_runs.find(run);
    return found == m_runs.end() ? nullptr : found->second;
}

void Roster::note(const Validation& validation)
{
    if (faultsOf(validation).empty())
        return;
    const std::scoped_lock lock(m_mutex);
    for (Path folder = validation.path; folder.has_relative_path(); folder = folder.parent_path()) {
        const auto found = m_runs.find(folder);
        const Checkpoint* checkpoint = found == m_runs.end() ? nullptr : found->second->find(validation.path);
        if (!checkpoint || checkpoint->isUnusable())
            continue;
        Run marked = *found->second;
        markFaults(marked, validation);
        found->second = std::make_shared<const Run>(std::move(marked));
    }
}

bool markFaults(Run& run, const Validation& validation)
{
    const std::vector<Finding> faults = faultsOf(validation);
    if (faults.empty())
        return false;
    const auto checkpoint = std::ranges::find(run.checkpoints, validation.path, &Checkpoint::path);
    if (checkpoint == run.checkpoints.end() || checkpoint->isUnusable())
        return false;
    std::ranges::copy(faults, std::back_inserter(checkpoint->findings));
    return true;
}

} // namespace cairn
