// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

namespace cairn {

/// A file in `lib/cairn/` of the installation that the running program belongs to.
Result<Path> installedFile(std::string_view name);
/// What starts the cairnctl of that installation.
Result<Path> installedCairnctl();

/// Whether this is a copy that another machine has uploaded, with its libraries.
bool isUploadedAgent();
/// Such a copy may run on a C library of its own, whose converters the programs that it starts must not see.
/// For the start of main().
void keepConvertersToItself();

} // namespace cairn
