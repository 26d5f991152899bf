// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"
#include "metrics/linepattern.h"

namespace cairn {

/// Reads a run's logs, or else its tracking store, unless its trainer's records have given the history. Scores that
/// name their checkpoint go to it. A log that cannot be read becomes a problem or a hold; only a stop fails.
Result<> readRunHistory(FolderTree& tree, const std::vector<Path>& logs, const std::vector<LinePattern>& patterns,
                        RunData& data, const Task& task);

} // namespace cairn
