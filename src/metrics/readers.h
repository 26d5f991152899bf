// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"
#include "metrics/history.h"

#include <nlohmann/json_fwd.hpp>

namespace cairn {

// Each reader returns all that it could read, with what it had to pass over in the history's `problems`.
// It fails as Unsupported if the file is no log. logs.cpp lists them.

Result<History> readCsvLog(ByteSource& source, const Task& task);
Result<History> readJsonLinesLog(ByteSource& source, const Task& task);

Result<History> readEventLog(ByteSource& source, const Task& task);
Result<History> readWandbLog(ByteSource& source, const Task& task);
/// One metric, named by the path of its file.
Result<History> readMlflowLog(ByteSource& source, const Task& task);

/// For `<run id>/metrics/<name>`; empty for any other path.
std::string mlflowMetricName(const Path& file);

/// From an array of objects, such as the `log_history` of a trainer's state.
Result<History> historyFromRecords(const nlohmann::json& records, const Path& path);

} // namespace cairn
