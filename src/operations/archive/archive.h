// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/location.h"
#include "operations/context.h"
#include "policy/retention.h"

#include <vector>

namespace cairn {

// How a prune archives. Each of these is about the checkpoints that go and are not damaged.

/// Keeps those that could not stand alone in an archive, or not come back as they are.
void spareWhatCannotBeArchived(FileSystem& fs, std::vector<RunJudgement>& runs, const ArchiveLocation& target);
void divertForArchive(std::vector<RunJudgement>& runs);
/// Makes the plan archive what is diverted, run by run, before it takes any step that it has so far.
Result<> addArchiving(const std::vector<RunJudgement>& runs, ArchiveLocation target, const PlanContext& context,
                      Plan& plan);

} // namespace cairn
