// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

/// Moves all that an earlier Cairn left in a folder that a trainer reads strictly to the folder above: its state,
/// journal, trash, packs and copies. It takes both locks. If it is interrupted, calling it again completes it.
Result<> moveStateOut(FileSystem& fs, const Path& folder, Task& task);

Notice describeMove(const Path& folder);
Notice describeFailedMove(const Path& folder, const Error& error);

} // namespace cairn
