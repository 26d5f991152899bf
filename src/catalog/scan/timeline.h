// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Puts each checkpoint on the axis of the history, and gives it the metrics logged there.
/// A run with no log gets a history made of its checkpoints' own metrics.
void placeOnTimeline(RunData& data);

/// Where saves are only counted, and the log has one evaluation for each, gives each the step of its own.
void placeCountedSaves(RunData& data);

} // namespace cairn
