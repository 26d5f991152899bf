// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/plan.h"

namespace cairn {

// Plans and outcomes in words, the same for both front ends.

/// "Removes 5 items (1.2 GB), to the trash."
std::string summarize(const Plan& plan);
/// "Moved 5 items (1.2 GB) to the trash."
std::string summarize(const Plan& plan, const Outcome& outcome);

/// What happens to one of the plan's items: "Remove", "Compress".
std::string_view verbFor(const Plan& plan, const PlanItem& item);

/// Those of `skipped` that the plan does not also list as kept.
std::vector<PlanItem> passedOver(const Plan& plan, const std::vector<PlanItem>& skipped);

/// "saves about 1.2 GB (18.1%)"
std::string describeSaving(const CompressionEstimate& estimate);
/// Whether and how a trainer can open the result.
std::string_view describeAccess(Compression compression);

} // namespace cairn
