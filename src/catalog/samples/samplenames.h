// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "api/values/sample.h"

namespace cairn {

/// Takes files whose tag is their path within the run, less the extension. Each whose path has a step or an epoch gets
/// that, and a tag without it and without whatever else changes only with it. The others are left out.
std::vector<Sample> placeByNames(std::vector<Sample> files, const Run& run);

} // namespace cairn
