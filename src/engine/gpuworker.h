// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "engine/engine.h"

namespace cairn {

// A process cannot give a GPU back, and a fault in the driver can end it. So GPUs are used only by a worker process,
// which lasts as long as one job.

/// The worker is ended when the engine is let go. It takes one call at a time, and a stop of `task` fails that.
Result<Gpus> startGpuWorker(const Task& task);

} // namespace cairn
