// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "workspace/workspace.h"

namespace cairn {

inline constexpr std::int64_t defaultWatchSeconds = 30;

struct WatchOptions {
    RetentionRules rules;
    /// If set, what is pruned waits in a trash of at most this size. Otherwise it is deleted at once.
    std::optional<std::uint64_t> trashLimit;
    bool applies = true; ///< if not, a round only says what it would remove

    /// The rules as a round applies them.
    RetentionRules roundRules() const;
};

/// What one look at the folder did.
struct WatchRound {
    std::vector<PlanItem> removed;
    std::uint64_t freedBytes = 0;
    std::string summary; ///< empty if nothing happened
    std::vector<std::string> warnings;
    std::optional<Error> error; ///< why it could not prune this time
};

/// Refuses the rules that make sense only once.
Result<> checkWatch(const WatchOptions& options);

/// Prunes a folder in which training may be going on. Calling it now and then keeps the folder within its limits, and
/// needs no notifications, which network mounts do not send. Only wrong usage and a stop fail the call: whatever else
/// goes wrong may be gone by the next round.
Result<WatchRound> watchOnce(const Workspace& workspace, const Path& folder, const WatchOptions& options,
                             const ChangeOptions& change, Task& task);

} // namespace cairn
