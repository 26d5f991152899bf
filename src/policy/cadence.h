// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Divides a run into stretches of `every` epochs, and gives the one in which each checkpoint of a series was saved.
/// The last checkpoint of a stretch is the one that a trainer saving at that cadence would have written.
/// Nothing for a checkpoint whose place is unknown.
std::vector<std::optional<std::int64_t>> stretchesOf(const Run& run, const std::vector<const Checkpoint*>& series,
                                                     double every);

/// "every epoch", "every 5 epochs", "3 times an epoch"
std::string describeCadence(double every);

} // namespace cairn
