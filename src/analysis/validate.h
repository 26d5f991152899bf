// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"

namespace cairn {

class Calculator;

struct Validation {
    Path path;
    Verdict verdict = Verdict::Ok;
    std::vector<Finding> findings;
    bool finiteWeights = true; ///< no weight is NaN, infinite or an empty placeholder
    bool complete = true;      ///< it lacks no file that its trainer writes, and its base is not in doubt
    bool resumable = false;    ///< it is sound, and holds finite optimizer state
    std::size_t tensors = 0;
    std::string device;
    std::string signature; ///< signatureOf() the checkpoint that was read

    /// Nothing speaks against it, though it may be of a format that cannot be checked.
    bool isUsable() const { return verdict != Verdict::Corrupt && finiteWeights && complete; }
    bool isSound() const
    {
        return (verdict == Verdict::Ok || verdict == Verdict::Warning) && finiteWeights && complete;
    }
};

/// Reads every byte that can be checked: tensors for NaN and infinity, and records against their checksums.
/// Damage is a finding. Only a stop or a failure of the engine fails the call. Advances `task` by the checkpoint's
/// size.
Result<Validation> validateCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Calculator& calculator,
                                      const std::vector<std::string>& requiredKeys, Task& task);

} // namespace cairn
