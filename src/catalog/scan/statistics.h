// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/assessment.h"

namespace cairn {

/// By model: the path of each run from `folder`, or a registry's name for it. A registry's figures come from its
/// entries alone, whether or not their files are there.
std::map<std::string, ModelStatistics> statisticsOf(FileSystem& fs, const Path& folder, const std::vector<Run>& runs);

} // namespace cairn
