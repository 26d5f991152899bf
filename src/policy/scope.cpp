// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/scope.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

Reason excluded()
{
    return {Why::OutOfScope, "excluded"};
}

} // namespace

ScopeFilter::ScopeFilter(const Scope& scope, Timestamp time)
    : m_excluded(scope.exclude.begin(), scope.exclude.end())
    , m_owner(scope.owner)
    , m_idleSeconds(scope.idleSeconds)
    , m_time(time)
{
}

std::optional<Reason> ScopeFilter::against(const Run& run) const
{
    if (!m_owner.empty() && run.user != m_owner)
        return Reason{Why::OutOfScope, "it belongs to " + run.user};
    if (against(run.path) || against(run.shownAs(run.path)) || (m_only && !m_only->contains(run.path)))
        return excluded();
    const std::int64_t age = (m_time - run.modified) / nanosPerSecond;
    if (m_idleSeconds && age < *m_idleSeconds)
        return Reason{Why::OutOfScope, fmt::format("it changed {} ago", formatDuration(age))};
    return std::nullopt;
}

std::optional<Reason> ScopeFilter::against(const Checkpoint& checkpoint) const
{
    const bool isExcluded = !m_excluded.empty() && std::ranges::any_of(checkpoint.roots(), [this](const Path& root) {
        return touches(root);
    });
    return isExcluded ? std::optional(excluded()) : std::nullopt;
}

std::optional<Reason> ScopeFilter::against(const Path& path) const
{
    for (Path above = path; !m_excluded.empty(); above = above.parent_path()) {
        if (m_excluded.contains(above))
            return excluded();
        if (!above.has_relative_path())
            break;
    }
    return std::nullopt;
}

bool ScopeFilter::touches(const Path& path) const
{
    const auto next = m_excluded.lower_bound(path);
    return against(path) || (next != m_excluded.end() && isWithin(*next, path));
}

} // namespace cairn
