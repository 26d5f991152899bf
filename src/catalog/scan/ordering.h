// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Sorts the checkpoints, oldest first, and names the latest unless the trainer's records have.
void orderCheckpoints(Run& run);

/// The last save of the main series of a run that is in order; null if it has only copies.
const Checkpoint* lastSaveOf(const Run& run);

} // namespace cairn
