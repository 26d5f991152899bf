// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"
#include "api/values/run.h"
#include "app/models/rowsmodel.h"

namespace cairn::app {

// The results of the core, as tables. Each shares in the ownership of its data.

/// The run's parameters, then the values stored in the checkpoint, of those whose names have `filter`.
Rows valueRows(const std::vector<StoredValue>& parameters, const std::shared_ptr<const Inspection>& inspection,
               const std::string& filter);
Rows fileRows(const Checkpoint& checkpoint);

} // namespace cairn::app
