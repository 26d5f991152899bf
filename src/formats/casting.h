// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/dtype.h"
#include "base/bytesource.h"

namespace cairn {

// Rounds floats to a narrower type as PyTorch does: to the nearest, and to the even one of two. It needs no engine, so
// that the result can be read in any order, on any thread, while it is being packed.

/// Whether `from` is float32 or float64, and `to` a narrower type of at least 16 bits.
bool narrows(DType from, DType to);

/// The elements of `source` as `to`.
SourcePtr castSource(SourcePtr source, DType from, DType to);

/// What a cast does to the finite elements of one tensor.
struct CastError {
    double ofElement = 0; ///< the largest change of one, as a share of its value
    double ofNorm = 0;    ///< the norm of the change, as a share of the tensor's
    bool overflows = false;
};

Result<CastError> measureCast(ByteSource& source, DType from, DType to, const Task& task);

} // namespace cairn
