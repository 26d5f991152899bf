// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "policy/facts.h"

namespace cairn {

/// Reasons to keep checkpoints, by path.
using KeepReasons = std::map<Path, std::vector<Reason>>;

/// The checkpoints that no rule may remove or compress. Soundness is checked, not assumed. Needs a deep scan.
Result<KeepReasons> protectionsOf(const Run& run, const Facts& facts);
/// A file that is no checkpoint of a run is protected only by what refers to it.
KeepReasons protectionsOfLoose(const Run& standIn, const Facts& facts);

/// Whether the system refused to read it, which says nothing of its health.
bool isUnreadable(const Checkpoint& checkpoint);

/// Whether all that is wrong with it is that its base or its packed data is not where it was.
bool lacksOnlyWhatIsElsewhere(const std::vector<Finding>& findings);

/// Protects what the kept checkpoints depend on, and in turn what those do.
void protectBases(const Run& run, const std::function<bool(const Checkpoint&)>& isKept, KeepReasons& reasons);

} // namespace cairn
