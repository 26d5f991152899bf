// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"
#include "cli/commands.h"

namespace cairn::cli {

/// The fields of a verb's JSON that are its own. `items` are the plan's, or those that changed if it was applied.
using Fields = Json (*)(const Console&, const Plan&, const std::vector<PlanItem>& items);

Json listWithReasons(const Console& console, const std::vector<PlanItem>& items);

/// Prints a plan and, if the user agreed, applies it.
Result<int> carryOut(const Context& context, bool agreed, const std::function<Result<Plan>()>& makePlan, Fields fields);

/// As carryOut(), having first settled any interrupted change so that the plan sees the run as it will be.
Result<int> recoverAndCarryOut(const Context& context, const std::function<Result<Plan>()>& makePlan, Fields fields);

/// For a plan that turns files into others.
Json transcodeFields(const Console& console, const Plan& plan, const std::vector<PlanItem>& items);

} // namespace cairn::cli
