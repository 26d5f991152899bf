// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <set>

namespace cairn {

/// Whether it is one of `roots`, or lies beneath one.
bool liesInAny(const Path& file, const std::set<Path>& roots);

/// Of the files at and beneath `path`, and of the packs that they stand for.
Result<std::uint64_t> sizeOfTree(FileSystem& fs, const Path& path);

/// A digest of the names, sizes and times of the files at and beneath `path`, which tells whether they changed.
Result<std::string> stateOf(FileSystem& fs, const Path& path);

/// A digest of the names, sizes and both ends of those files. Unlike stateOf(), it survives a copy of the run.
Result<std::string> sampleOf(FileSystem& fs, const Path& path);

} // namespace cairn
