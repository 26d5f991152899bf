// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"

namespace cairn {

class Calculator;

/// Reads every byte that can be checked: tensors for NaN and infinity, and records against their checksums.
/// Damage is a finding. Only a stop or a failure of the engine fails the call. Advances `task` by the checkpoint's
/// size.
Result<Validation> validateCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Calculator& calculator,
                                      const std::vector<std::string>& requiredKeys, Task& task);

} // namespace cairn
