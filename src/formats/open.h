// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "formats/contents.h"

namespace cairn {

/// Lists what a file holds, telling its format and any wrappers by content. Runs nothing from it.
/// A gzip or zstd file is decoded once from end to end; otherwise no tensor data is read.
Result<Contents> openSource(SourcePtr source, const Task& task);
Result<Contents> openFile(FileSystem& fs, const Path& path, const Task& task);

/// `source` with every wrapper taken off.
Result<SourcePtr> unwrapFully(SourcePtr source, const Task& task, std::string* wrappers = nullptr);

/// Whether the first bytes are those of a plain file of tensors that Cairn can read.
Result<bool> isTensorFile(ByteSource& source);

/// Whether they are those of a file that torch.save wrote.
Result<bool> isTorchFile(ByteSource& source);

} // namespace cairn
