// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/retention.h"

namespace cairn {

/// Sorts the debris of a run into what goes and what is spared.
Result<> judgeLeftovers(const Run& run, const RetentionRules& rules, const PlanContext& context, RunJudgement& result);

} // namespace cairn
