// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"

namespace cairn {

// Plans and outcomes in words, the same for both front ends.

/// Fills in what a preview says of a finished plan: its summary, and the action on each item.
void describePlan(Plan& plan);
/// "Moved 5 items (1.2 GB) to the trash."
std::string summarize(const Plan& plan, const Outcome& outcome);
/// The same where the steps are not at hand, and the outcome may have only some of the items.
std::string summarizePart(const Preview& preview, const Outcome& outcome);

} // namespace cairn
