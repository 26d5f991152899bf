// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Finds the checkpoints that a trainer's records name. Runs get moved, so it goes by how far the ends of the paths
/// agree, and the last component is enough. The checkpoints must stay where they are while it is in use.
class StoredPaths {
public:
    explicit StoredPaths(const Run& run);

    /// Only saves and backups.
    const Checkpoint* findOriginal(std::string_view stored) const;
    /// Copies such as `best.ckpt` too, but not the kept ones.
    const Checkpoint* find(std::string_view stored) const;
    /// Also by a name with no extension, or by a file inside a folder.
    const Checkpoint* findLoosely(std::string_view stored) const;

private:
    using ByName = std::multimap<std::string, const Checkpoint*, std::less<>>;

    static const Checkpoint* closest(const ByName& names, const Path& stored, bool takesCopies);

    ByName m_byName;
    ByName m_byStem;
};

/// The last component of a path that any system may have stored.
std::string storedName(std::string_view stored);

} // namespace cairn
