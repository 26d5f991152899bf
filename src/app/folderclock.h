// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn::app {

/// The time by the clock of the machine that the open folder is on, which every age goes by. Any thread may ask.
Timestamp folderTime();
/// How far that clock is ahead of ours.
void setFolderClock(Timestamp lead);

} // namespace cairn::app
