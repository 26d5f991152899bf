// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/preview.h"
#include "journal/entry.h"

#include <vector>

namespace cairn {

/// Those of the items that the finished entries have changed, with the sizes that they now have.
std::vector<PlanItem> itemsChangedBy(FileSystem& fs, const std::vector<JournalEntry>& entries,
                                     std::vector<PlanItem> items);

/// See AftermathRequest. The outcome has an error unless the journals show all of it as done.
Result<Outcome> aftermathOf(FileSystem& fs, const Preview& plan, Task& task);

} // namespace cairn
