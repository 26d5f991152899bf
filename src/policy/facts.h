// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/reasons.h"
#include "api/values/rules.h"
#include "api/values/validation.h"
#include "policy/scope.h"

namespace cairn {

// Policy touches no file, and reads no clock. All that it knows is a Run and these.

/// Links, in the order of their targets.
class LinkSet {
public:
    void add(const std::vector<Link>& links);
    /// Those that lead to the run or behind its mounts, with the targets as it knows them.
    std::vector<Link> into(const Run& run) const;

private:
    std::set<std::pair<std::string, std::string>> m_links; ///< the target, then the link
};

struct Facts {
    Timestamp time = 0; ///< now
    std::int64_t settleSeconds = defaultSettleSeconds;
    /// Links from outside the run, which protect their targets as the run's own do.
    LinkSet links;
    /// Finding this out is costly, so a decision asks about as few checkpoints as it needs, perhaps more than once.
    std::function<Result<Validation>(const Checkpoint&)> validate;

    ScopeFilter scope;

    /// The run's own links, and those from outside.
    std::vector<Link> linksInto(const Run& run) const;
    /// Why no rule may remove anything from the run.
    std::vector<Error> holdsOn(const Run& run) const;
    /// Whether the run's trainer may still be at work. With no settling time, none is.
    bool isLive(const Run& run) const;
    /// Why its training cannot be taken to have ended; nothing if it has.
    std::optional<Reason> unfinished(const Run& run) const;
    /// A reason if a file that was last changed at that time may still be being written.
    std::optional<Reason> unsettled(Timestamp modified) const;
};

/// Until when a run counts as training: for two of its intervals between saves after its last change, up to a day, and
/// at least for the settling time.
Timestamp liveUntil(const Run& run, std::int64_t settleSeconds);

/// "log.csv: the log is empty", for each.
std::string describeHolds(const Run& run, const std::vector<Error>& holds);

/// Fails if the run's pins or promotion could not be read, since then nobody knows what they protect.
Result<> requireKnownState(const Run& run);

} // namespace cairn
