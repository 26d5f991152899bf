// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

// Some trainers resume from whatever a small text file names, which makes it as good as a link.

/// All that a pointer file may be saying.
struct Pointer {
    std::vector<std::string> names;
    std::vector<std::int64_t> numbers; ///< steps or epochs
};

/// By its name and size: `latest`, `last_checkpoint`, `best.json`.
bool mayBePointer(const DirEntry& entry);
Result<Pointer> readPointer(FileSystem& fs, const Path& file);

/// Adds to the run's links what the pointers in `folder` name, even under a path that has since changed.
/// One that cannot be read puts a hold on the run.
void followPointers(FolderTree& tree, const Path& folder, Run& run);
/// The same for one file, whatever its name.
void followPointer(FileSystem& fs, const Path& file, Run& run);

} // namespace cairn
