// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/weights.h"
#include "operations/planners.h"

namespace cairn {

// What the plans share that write new files wherever the user says.

/// Fails unless the disk that holds `place`, or will hold it, has that much free.
Result<> requireSpace(FileSystem& fs, const Path& place, std::uint64_t bytes);

/// Validates the sources and makes `change` depend on them, and adds what the user should know to the plan.
Result<WeightsPreview> checkWeights(const WeightsRecipe& recipe, const PlanContext& context, RunChange& change,
                                    Plan& plan);

/// The file of a step that writes these weights.
CopiedFile weightsFile(const WeightsRecipe& recipe, const WeightsPreview& preview, Path name = {});

/// Adds `change`, whose steps write at or beneath `output`. It is journalled in the origin's run if `output` lies
/// there, and otherwise in the surroundings of `output` as well.
Result<> addOutput(FileSystem& fs, const Origin& origin, const Path& output, RunChange change, Plan& plan);

} // namespace cairn
