// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"
#include "base/path.h"

#include <optional>
#include <vector>

namespace cairn {

/// Narrows a change to some of what its paths name. What is left out still protects what it refers to.
struct Scope {
    std::vector<Path> exclude;               ///< folders, runs, checkpoints or files
    std::string owner;                       ///< only the runs of this user, by name or number
    std::optional<std::int64_t> idleSeconds; ///< only the runs that have not changed for so long

    CAIRN_FIELDS(exclude, owner, idleSeconds)
};

} // namespace cairn
