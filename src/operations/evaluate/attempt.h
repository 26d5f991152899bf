// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/evaluate/batch.h"

namespace cairn {

/// Runs the command once, and returns its scores. `scratch` is an empty folder, in whose `out/` the samples are left.
Result<Metrics> attemptEvaluation(FileSystem& fs, const EvaluationBatch& batch, const Checkpoint& checkpoint,
                                  const Path& scratch, const Path& log, Task& task);

} // namespace cairn
