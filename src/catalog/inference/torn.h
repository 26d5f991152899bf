// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Gives the finding `incomplete` to each save that is marked unfinished, or that lacks a part which its siblings have.
/// The run is in order.
void markTornSaves(Run& run);

/// Notes that training cannot resume from the save, unless that is known already.
void markIncomplete(Checkpoint& save, std::string_view because);

} // namespace cairn
