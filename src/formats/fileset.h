// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "formats/contents.h"

namespace cairn {

/// Opens the files of one checkpoint as one. Names begin with the file's path from `folder`, less any wrapper's
/// suffix; the shards of an index share the name that the unsharded file would have. Documents and tokenizer data are
/// passed over. A file that cannot be opened, or a missing shard, goes in `problems`; only a stop fails the call.
Result<Contents> openFileSet(FileSystem& fs, const Path& folder, const std::vector<Path>& files, const Task& task);

} // namespace cairn
