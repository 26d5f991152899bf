// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "metrics/database.h"

namespace cairn {

// The tables of MLflow's SQLite store.

struct TrackedRun {
    std::string id;
    Timestamp started = 0;
    std::optional<Timestamp> ended;
};

struct LoggedModel {
    std::string runId; ///< empty if the store does not know the model
    std::optional<std::int64_t> step;
    Metrics metrics;
};

Result<bool> isMlflowStore(Database& database);
/// Those that have not been deleted, and have a metric.
Result<std::vector<TrackedRun>> trackedRunsIn(Database& store);
/// With its parameters.
Result<History> historyOfTrackedRun(Database& store, const std::string& runId);
Result<LoggedModel> loggedModelIn(Database& store, const std::string& modelId);

} // namespace cairn
