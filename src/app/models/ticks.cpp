// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/ticks.h"

#include <algorithm>

namespace cairn::app {

bool Ticks::hasRun(const Path& run) const
{
    if (const auto chosen = m_runs.find(run); chosen != m_runs.end())
        return chosen->second;
    const auto known = m_session->runs().find(run);
    return known == m_session->runs().end() || known->second->isOwn;
}

void Ticks::setRun(const Path& run, bool isTicked)
{
    m_runs[run] = isTicked;
    std::erase_if(m_unticked, [&](const Path& item) { return isWithin(item, run); });
}

void Ticks::setItem(const Path& item, bool isTicked)
{
    if (isTicked)
        m_unticked.erase(item);
    else
        m_unticked.insert(item);
}

bool Ticks::reaches(const RunSummary& run) const
{
    return std::ranges::any_of(m_paths, [&](const Path& path) {
        return isWithin(path, run.path) || isWithin(run.path, path) || isWithin(run.shownPath, path);
    });
}

/// Excluding its folder would take the runs inside it along.
void Ticks::exclude(const RunSummary& run, Scope& scope) const
{
    const auto next = m_session->runs().upper_bound(run.path);
    if (next == m_session->runs().end() || !isWithin(next->first, run.path))
        return scope.exclude.push_back(run.path);
    std::ranges::transform(run.checkpoints, std::back_inserter(scope.exclude), &Checkpoint::path);
    std::ranges::transform(run.leftovers, std::back_inserter(scope.exclude), &Leftover::path);
    if (run.trashBytes > 0)
        scope.exclude.push_back(run.home / stateFolderName);
}

Scope Ticks::scope() const
{
    const RunSummaries& runs = m_session->runs();
    Scope scope{.exclude = {m_unticked.begin(), m_unticked.end()}};

    // By its owner, the scope also leaves out the runs of others that the window has not seen yet.
    const auto own = std::ranges::find_if(runs, [](const auto& run) { return run.second->isOwn; });
    const auto isTickedOfOther = [&](const auto& run) { return !run.second->isOwn && hasRun(run.first); };
    if (own != runs.end() && std::ranges::none_of(runs, isTickedOfOther))
        scope.owner = own->second->user;

    for (const auto& [path, run] : runs) {
        if (!hasRun(path) && (run->isOwn || scope.owner.empty()) && reaches(*run))
            exclude(*run, scope);
    }
    for (const auto& [folder, isTicked] : m_runs) {
        if (!isTicked && !runs.contains(folder))
            scope.exclude.push_back(folder);
    }
    return scope;
}

} // namespace cairn::app
