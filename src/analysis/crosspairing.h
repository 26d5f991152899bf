// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/pairing.h"
#include "formats/contents.h"

namespace cairn {

/// Pairs the tensors of two checkpoints of which one is not PyTorch's. Frameworks name them differently, and order the
/// axes of kernels differently. What has no equal name is paired by shape and by a sample of its values. Tensors of `b`
/// are turned to have the axes of their partners, and counters that only one framework has are taken out.
Result<Pairing> pairAcrossFrameworks(Contents& a, Contents& b, const Task& task);

} // namespace cairn
