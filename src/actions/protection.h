// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/plan.h"
#include "analysis/validate.h"

namespace cairn {

inline constexpr std::int64_t defaultSettleSeconds = 120;

/// Links, in the order of their targets.
class LinkSet {
public:
    void add(const std::vector<Link>& links);
    /// Those that lead to the run or behind its mounts, with the targets as it knows them.
    std::vector<Link> into(const Run& run) const;

private:
    std::set<std::pair<std::string, std::string>> m_links; ///< the target, then the link
};

/// What planning needs beyond the run itself.
struct PlanContext {
    FileSystem& fs;
    Task& task;
    /// Validates on demand, and is asked about as few checkpoints as the decision needs.
    std::function<Result<Validation>(const Checkpoint&)> validate;
    std::int64_t settleSeconds = defaultSettleSeconds;
    /// Links from outside the run, which protect their targets as the run's own do.
    LinkSet links;

    /// Reads the history of a run.
    std::function<Result<RunData>(const Run&)> load;

    /// The run's own links, and those from outside.
    std::vector<Link> linksInto(const Run& run) const;
    /// Why no rule may remove anything from the run.
    std::vector<Error> holdsOn(const Run& run) const;
    /// Whether the run's trainer may still be at work. With no settling time, none is.
    bool isLive(const Run& run) const;
    /// A reason if a file that was last changed at that time may still be being written.
    std::optional<Reason> unsettled(Timestamp modified) const;
};

using Sequence = std::vector<const Checkpoint*>;

/// Reasons to keep checkpoints, by path.
using KeepReasons = std::map<Path, std::vector<Reason>>;

/// The run's saves and backups by series, newest first.
std::map<std::string, std::vector<const Checkpoint*>> seriesOf(const Run& run);

/// "log.csv: the log is empty", for each.
std::string describeHolds(const Run& run, const std::vector<Error>& holds);

/// The checkpoints that no rule may remove or compress. Soundness is checked, not assumed. Needs a deep scan.
Result<KeepReasons> protectionsOf(const Run& run, const PlanContext& context);
/// A file that is no checkpoint of a run is protected only by what refers to it.
KeepReasons protectionsOfLoose(const Run& standIn, const PlanContext& context);

/// Until when a run counts as training: for two of its intervals between saves after its last change, up to a day, and
/// at least for the settling time.
Timestamp liveUntil(const Run& run, std::int64_t settleSeconds);

/// Whether the system refused to read it, which says nothing of its health.
bool isUnreadable(const Checkpoint& checkpoint);

/// Whether all that is wrong with it is that its base or its packed data is not where it was.
bool lacksOnlyWhatIsElsewhere(const std::vector<Finding>& findings);

/// Fails if the run's pins or promotion could not be read, since then nobody knows what they protect.
Result<> requireKnownState(const Run& run);
/// Makes the change depend on the run's pins, promotion and ranking.
Result<> expectState(FileSystem& fs, RunChange& change, const Run& run);

/// Protects what the kept checkpoints depend on, and in turn what those do.
void protectBases(const Run& run, const std::function<bool(const Checkpoint&)>& isKept, KeepReasons& reasons);

} // namespace cairn
