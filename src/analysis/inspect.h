// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"
#include "api/values/run.h"
#include "formats/roles.h"

namespace cairn {

class Calculator;

/// Reads each tensor twice: for the range, and for the counts.
Result<Distribution> distributionOf(FileSystem& fs, const std::vector<std::pair<Checkpoint, std::string>>& tensors,
                                    const Calculator& calculator, Task& task);

/// Lists a checkpoint. Tensor data is read only for `sha256`, or for statistics if there is a `calculator`.
Result<Inspection> inspectCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Calculator* calculator,
                                     bool sha256, Task& task);

} // namespace cairn
