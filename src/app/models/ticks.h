// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scope.h"
#include "app/session.h"

#include <map>
#include <set>
#include <vector>

namespace cairn::app {

/// What the user has ticked in a plan. Other people's runs start unticked.
class Ticks {
public:
    /// `paths` are what the plan is aimed at.
    Ticks(const Session& session, std::vector<Path> paths)
        : m_session(&session)
        , m_paths(std::move(paths))
    {
    }

    void aimAt(std::vector<Path> paths) { m_paths = std::move(paths); }

    /// A folder that is no run counts as one of the user's own.
    bool hasRun(const Path& run) const;
    bool hasItem(const Path& item) const { return !m_unticked.contains(item); }
    /// Ticking a run ticks all its rows.
    void setRun(const Path& run, bool isTicked);
    void setItem(const Path& item, bool isTicked);

    Scope scope() const;

private:
    bool reaches(const RunSummary& run) const;
    void exclude(const RunSummary& run, Scope& scope) const;

    const Session* m_session;
    std::vector<Path> m_paths;
    std::map<Path, bool> m_runs; ///< those that the user has set
    std::set<Path> m_unticked;
};

} // namespace cairn::app
