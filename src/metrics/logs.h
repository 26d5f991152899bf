// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "metrics/history.h"

namespace cairn {

/// Whether a file is a log of metrics. Looks at its name, and only then, if need be, at its first lines.
bool isLog(FileSystem& fs, const Path& file);

/// Whether the name alone is that of a log.
bool isNamedAsLog(std::string_view name);

/// Reads logs into one history. Those that count differently are brought to one axis where the logs allow it, and
/// otherwise those on `preferred` win. Unreadable ones go in `problems`; only a stop fails the call.
Result<History> readLogs(FileSystem& fs, const std::vector<Path>& files, Axis preferred, const Task& task);

/// A log that readLogs() turns into the same series again.
std::string csvOf(const History& history);

} // namespace cairn
