// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/inspection.h"

#include "base/text.h"

namespace cairn {

Composition compositionOf(const Inspection& inspection, std::uint64_t fileBytes)
{
    Composition parts;
    for (const TensorSummary& tensor : inspection.tensors) {
        if (tensor.role == Role::Optimizer)
            parts.optimizer += tensor.bytes;
        else if (tensor.role == Role::Weights)
            (hasWord(tensor.name, {"ema", "swa", "shadow", "averaged"}) ? parts.average : parts.weights) +=
                tensor.bytes;
    }
    parts.other = fileBytes - std::min(fileBytes, parts.weights + parts.optimizer + parts.average);
    return parts;
}

} // namespace cairn
