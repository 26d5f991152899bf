// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/context.h"

namespace cairn {

// What promotion and keeping share. A copy loads by itself: it is unpacked, and an incremental file is made whole.

/// The file that copies `from`, a file of `source`.
CopiedFile copyOf(const Checkpoint& source, const Path& from, Path name = {});

/// All of a checkpoint's files, under the names that they get in a folder.
std::vector<CopiedFile> copiesOfFiles(FileSystem& fs, const Checkpoint& source);

/// Whether it finds its other files by their names, so that a copy needs a folder in which they keep them.
bool namesItsParts(FileSystem& fs, const Checkpoint& source);

/// Fails unless the checkpoint has settled and is undamaged, and makes the change depend on it and its base.
Result<Validation> checkCopyable(const Checkpoint& source, const PlanContext& context, RunChange& change);

/// About what the install steps will write. Fails if the run's disk has no room for it.
Result<std::uint64_t> requireRoom(FileSystem& fs, const Path& run, const std::vector<Step>& installs);

} // namespace cairn
