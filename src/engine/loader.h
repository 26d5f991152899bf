// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"
#include "engine/module.h"

namespace cairn {

/// Loads the module on the first call, which takes about a second: not for the UI thread. It is never unloaded, so only
/// the GPU worker may ask it about GPUs. The error says how to get LibTorch.
Result<const Engine*> loadLibtorch();

} // namespace cairn
