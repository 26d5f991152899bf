// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// If `file` is a reference: its pack in the run's store, and then that pack's bases, as far as they can be read.
std::vector<TreeEntry> packsBehind(FileSystem& fs, const TreeEntry& file);

/// The size of a file, with that of its own pack if it is a reference. 0 if it is not there.
std::uint64_t sizeWithPack(FileSystem& fs, const Path& file);

/// Fills in the checkpoint's packs, and adds its own to its size. Returns those.
std::vector<TreeEntry> addPackedData(FileSystem& fs, Checkpoint& checkpoint);

} // namespace cairn
