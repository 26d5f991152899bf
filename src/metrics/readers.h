// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "base/bytesource.h"
#include "metrics/linepattern.h"

#include <nlohmann/json_fwd.hpp>

namespace cairn {

// Each reader returns all that it could read, with what it had to pass over in the history's `problems`.
// It fails as Unsupported if the file is no log. logs.cpp lists them.

Result<History> readCsvLog(ByteSource& source, const Task& task);
Result<History> readJsonLinesLog(ByteSource& source, const Task& task);
/// JSON lines in which, when training goes by epoch, `step` is the epoch in the rows of validation alone.
Result<History> readMmengineLog(ByteSource& source, const Task& task);
/// What a trainer printed. With `patterns`, only the lines that match one count.
Result<History> readTextLog(ByteSource& source, const std::vector<LinePattern>& patterns, const Task& task);

/// Stable-Baselines3's `evaluations.npz`, under the names that its other logs use.
Result<History> readEvaluations(ByteSource& source, const Task& task);
Result<History> readEventLog(ByteSource& source, const Task& task);
Result<History> readWandbLog(ByteSource& source, const Task& task);
/// One metric, named by the path of its file.
Result<History> readMlflowLog(ByteSource& source, const Task& task);

/// For `<run id>/metrics/<name>`; empty for any other path.
std::string mlflowMetricName(const Path& file);

/// Adds the points of one of MLflow's metrics, which are in the order of logging.
void addMlflowMetric(History& history, const std::string& name, Series points, const Series& times);

/// From an array of objects, such as the `log_history` of a trainer's state.
Result<History> historyFromRecords(const nlohmann::json& records, const Path& path);

} // namespace cairn
