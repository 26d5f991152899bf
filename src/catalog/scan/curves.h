// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Sets what a run keeps of its history: `extremes` and `trend`. Its metric and its best must be chosen first.
void traceCurves(RunData& data);

} // namespace cairn
