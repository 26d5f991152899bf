// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "policy/retention.h"

namespace cairn {

/// Sorts the debris of a run into what goes and what is spared.
Result<> judgeLeftovers(const Run& run, const RetentionRules& rules, const Facts& facts, RunJudgement& result);

} // namespace cairn
