// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/comparison.h"
#include "api/values/run.h"
#include "formats/roles.h"

namespace cairn {

class Calculator;

enum class Coverage { Everything, Weights };

/// Fails if a file of either checkpoint cannot be opened: a comparison of what is left would mislead.
Result<Comparison> compareCheckpoints(FileSystem& fs, const Checkpoint& a, const Checkpoint& b,
                                      const Calculator& calculator, Task& task,
                                      Coverage coverage = Coverage::Everything);

} // namespace cairn
