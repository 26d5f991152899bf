// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

/// The folders that have the run's state, by the names that the run has for them.
std::vector<Path> ownStateHolders(const Run& run);

/// Adds what Cairn stores for the run to its sizes: packs and trash. Lists the packs that are orphans.
void measureFootprint(FolderTree& tree, Run& run);

} // namespace cairn
