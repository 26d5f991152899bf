// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "service/workspace.h"

namespace cairn {

/// Finishes or rolls back the interrupted changes where `change` is aimed, and moves state out of the folders there
/// that a trainer reads strictly. Applying a plan does so too, but then may find the plan outdated.
Result<> recoverBefore(const Workspace& workspace, const Change& change, Task& task);

} // namespace cairn
