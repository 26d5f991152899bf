// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

/// The system calls behind the methods of FileSystem that share blocks.
namespace cairn::reflink {

Result<> probe(const Path& file);
Result<> share(const Path& original, const Path& copy);
std::string sharedExtents(const Path& file);

} // namespace cairn::reflink
