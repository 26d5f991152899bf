// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "base/filesystem.h"
#include "metrics/linepattern.h"

namespace cairn {

/// Whether a file is a log of metrics. Looks at its name, and only then, if need be, at its first lines.
bool isLog(FileSystem& fs, const Path& file);

/// Whether the name alone is that of a log.
bool isNamedAsLog(std::string_view name);

/// Whether a tool gives its logs such a name, and no data is called so.
bool isNamedByTool(const Path& file);

/// Whether what a trainer prints may be kept under that name.
bool isNamedAsOutput(std::string_view name);
/// Whether its first or its last lines repeat a pattern with a metric.
bool printsMetrics(FileSystem& fs, const Path& file, const std::vector<LinePattern>& patterns = {});

/// Reads logs into one history. Those that count differently are brought to one axis where the logs allow it, and
/// otherwise those on `preferred` win. Unreadable ones go in `problems`; only a stop fails the call.
/// `patterns` are for printed output.
Result<History> readLogs(FileSystem& fs, const std::vector<Path>& files, Axis preferred, const Task& task,
                         const std::vector<LinePattern>& patterns = {});

/// A log that readLogs() turns into the same series again.
std::string csvOf(const History& history);

} // namespace cairn
