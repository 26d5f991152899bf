// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Gives each checkpoint the scores in a small JSON or YAML file that lies in it or beside it.
void addSideScores(FileSystem& fs, Run& run);

} // namespace cairn
