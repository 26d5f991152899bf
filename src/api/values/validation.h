// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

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

    /// The files beside its own that were read: a base, or data that several models share.
    std::vector<Path> otherFiles;
    std::string engine; ///< "builtin" or "libtorch"

    /// Nothing speaks against it, though it may be of a format that cannot be checked.
    bool isUsable() const { return verdict != Verdict::Corrupt && finiteWeights && complete; }
    bool isSound() const
    {
        return (verdict == Verdict::Ok || verdict == Verdict::Warning) && finiteWeights && complete;
    }

    CAIRN_FIELDS(path, verdict, findings, finiteWeights, complete, resumable, tensors, device, signature, otherFiles,
                 engine)
};

/// Whether it can stand in for the saves before it: it is usable, and not far smaller than they are.
inline bool canBeReliedOn(const Checkpoint& checkpoint, const Validation& validation)
{
    return validation.isUsable() && !checkpoint.hasFinding(FindingCode::Undersized);
}

} // namespace cairn
