// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/planners.h"

namespace cairn {

/// Writes the originals of the selected orphans where they were, or else among the kept copies. The packs stay, since
/// their references may still exist.
Result<> addRestoringOfOrphans(const Selection& selection, const PlanContext& context, Plan& plan);

/// Lists the orphans of the runs as passed over, in a plan that frees space in another way.
void noteOrphans(const std::vector<Run>& runs, Plan& plan);

} // namespace cairn
