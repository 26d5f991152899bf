// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <vector>

namespace cairn {

/// Each is one word: `--partition=gpu`, `--exclusive` or `-N1`.
using SbatchOptions = std::vector<std::string>;

/// Takes options as people write them, such as `-p gpu`. Refuses those that would take a job out of Cairn's hands.
Result<SbatchOptions> parseSbatchOptions(const std::vector<std::string>& words);
/// An option of `given` replaces that of the same name in `usual`. One with an empty value is left out.
SbatchOptions overlaid(const SbatchOptions& usual, const SbatchOptions& given);
/// Those that are worth remembering for a host: the account, the partition, the time and the like.
SbatchOptions lastingAmong(SbatchOptions options);
/// Of an option such as "--time". Empty if it is not there.
std::string sbatchValue(const SbatchOptions& options, std::string_view name);
/// As lines of a batch script.
std::string directivesFor(const SbatchOptions& options);

} // namespace cairn
