// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/plan.h"
#include "analysis/compare.h"
#include "analysis/inspect.h"
#include "app/models/rowsmodel.h"

namespace cairn::app {

// The results of the core, as tables. Each shares in the ownership of its data.

Rows tensorRows(const std::shared_ptr<const Inspection>& inspection);
Rows valueRows(const std::shared_ptr<const Inspection>& inspection);
Rows fileRows(const Checkpoint& checkpoint);

Rows tensorDifferenceRows(const std::shared_ptr<const Comparison>& comparison);
Rows valueDifferenceRows(const std::shared_ptr<const Comparison>& comparison);

/// What changes first, then what is passed over, then what is kept. Paths are shown from `base`.
Rows planRows(const Plan& plan, const Path& base);

} // namespace cairn::app
