// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/foldertree.h"
#include "catalog/run.h"

namespace cairn {

/// Some trainers resume from whatever a small text file in `folder` names, which makes it as good as a link.
void followPointers(FolderTree& tree, const Path& folder, Run& run);

} // namespace cairn
