// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"

namespace cairn {

// Cairn's folders in the user's home, by the XDG rules. They may not exist yet, and are empty paths if there is no
// home.

/// For what must outlive a restart.
Path userStateFolder();
/// For what the user writes.
Path userConfigFolder();
/// For what can be worked out again.
Path userCacheFolder();
/// For batch jobs, which compute nodes must be able to reach.
Path userJobsFolder();

/// Empty if it is not set.
std::string environmentVariable(const char* name);

} // namespace cairn
