// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/context.h"
#include "policy/retention.h"

namespace cairn {

/// Adds to a plan the items and steps that carry out the judgements, the rewriting of the trainers' records, and the
/// bytes that it all frees. It leaves out the checkpoints that are diverted.
Result<> addRemovals(const std::vector<RunJudgement>& runs, const PlanContext& context, Plan& plan);

/// Makes a change hold only while the run's state and what it keeps stay as they are.
Result<> expectRun(const RunJudgement& judged, const PlanContext& context, RunChange& change);

} // namespace cairn
