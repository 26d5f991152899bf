// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/assessment.h"
#include "policy/facts.h"

namespace cairn {

/// What a validation would say if the checkpoint has no fault but those that the scan saw.
Validation presumedValidation(const Checkpoint& checkpoint);

/// What the suggested prune, which keeps the last few and takes the leftovers, makes of a run. It leaves the
/// validations for the caller to add.
Assessment assess(const Run& run, const Facts& facts);

} // namespace cairn
