// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"

namespace cairn {

struct ModelStatistics {
    std::size_t checkpoints = 0;
    double sizeMb = 0; ///< in units of 2^20 bytes, as registries count
    std::string metric;
    std::optional<double> bestValue;
    std::string best; ///< an id: the name without its extension
    std::string latest;
};

/// By model: the path of each run from `folder`, or a registry's name for it. A registry's figures come from its
/// entries alone, whether or not their files are there.
std::map<std::string, ModelStatistics> statisticsOf(FileSystem& fs, const Path& folder, const std::vector<Run>& runs);

} // namespace cairn
