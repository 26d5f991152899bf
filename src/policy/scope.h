// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/reasons.h"
#include "api/values/scope.h"

#include <optional>
#include <set>

namespace cairn {

/// Says why a scope leaves something out.
class ScopeFilter {
public:
    ScopeFilter() = default;
    /// Its paths are absolute, and its owner is a name as runs have it.
    ScopeFilter(const Scope& scope, Timestamp time);

    /// Also leaves out every run but these.
    void keepTo(std::set<Path> runs) { m_only = std::move(runs); }

    std::optional<Reason> against(const Run& run) const;
    /// To exclude a part of a checkpoint is to exclude all of it.
    std::optional<Reason> against(const Checkpoint& checkpoint) const;
    std::optional<Reason> against(const Path& path) const;
    /// Whether it is excluded, or anything beneath it is.
    bool touches(const Path& path) const;

private:
    std::set<Path> m_excluded;
    std::optional<std::set<Path>> m_only;
    std::string m_owner;
    std::optional<std::int64_t> m_idleSeconds;
    Timestamp m_time = 0;
};

} // namespace cairn
