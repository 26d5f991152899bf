// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/mlflowstore.h"

#include "base/text.h"
#include "metrics/readers.h"

#include <cmath>

namespace cairn {
namespace {

std::optional<Timestamp> timeIn(const DatabaseRow& row, int column)
{
    return wholeNumber(row.number(column).value_or(NAN) * 1e6);
}

std::optional<std::int64_t> stepIn(const DatabaseRow& row, int column)
{
    return wholeNumber(row.number(column).value_or(NAN));
}

} // namespace

Result<bool> isMlflowStore(Database& database)
{
    return CAIRN_TRY(database.hasTable("latest_metrics")) && CAIRN_TRY(database.hasTable("runs"));
}

Result<std::vector<TrackedRun>> trackedRunsIn(Database& store)
{
    std::vector<TrackedRun> runs;
    CAIRN_TRY(store.query("SELECT run_uuid, start_time, end_time FROM runs WHERE lifecycle_stage = ?1 "
                          "AND EXISTS (SELECT 1 FROM metrics WHERE metrics.run_uuid = runs.run_uuid)",
                          "active", [&](const DatabaseRow& row) {
                              runs.push_back({row.text(0), timeIn(row, 1).value_or(0), timeIn(row, 2)});
                          }));
    return runs;
}

Result<History> historyOfTrackedRun(Database& store, const std::string& runId)
{
    struct Entry {
        double time;
        Point point;
    };
    std::map<std::string, std::vector<Entry>> entries;
    CAIRN_TRY(store.query("SELECT key, timestamp, step, value, is_nan FROM metrics WHERE run_uuid = ?1", runId,
                          [&](const DatabaseRow& row) {
                              const double value = row.number(4) == 1 ? NAN : row.number(3).value_or(NAN);
                              if (const auto step = stepIn(row, 2))
                                  entries[row.text(0)].push_back({row.number(1).value_or(0), {double(*step), value}});
                          }));
    History history;
    for (auto& [name, logged] : entries) {
        if (name.starts_with("system/")) // their steps count samples of the machine
            continue;
        // Sorted here, so that the lock is held no longer than the reading takes.
        std::ranges::stable_sort(logged, {},
                                 [](const Entry& entry) { return std::pair(entry.time, entry.point.step); });
        Series points;
        Series times;
        for (const Entry& entry : logged) {
            points.push_back(entry.point);
            times.push_back({entry.point.step, entry.time / 1000});
        }
        addMlflowMetric(history, name, std::move(points), times);
    }
    CAIRN_TRY(store.query("SELECT key, value FROM params WHERE run_uuid = ?1 ORDER BY key LIMIT 1000", runId,
                          [&](const DatabaseRow& row) { history.parameters.push_back({row.text(0), row.text(1)}); }));
    history.settle();
    history.attributeTo(store.path());
    return history;
}

Result<LoggedModel> loggedModelIn(Database& store, const std::string& modelId)
{
    LoggedModel model;
    if (!CAIRN_TRY(store.hasTable("logged_models")))
        return model;
    CAIRN_TRY(store.query("SELECT source_run_id FROM logged_models WHERE model_id = ?1", modelId,
                          [&](const DatabaseRow& row) { model.runId = row.text(0); }));
    CAIRN_TRY(store.query("SELECT step FROM inputs WHERE destination_type = 'MODEL_OUTPUT' AND destination_id = ?1",
                          modelId, [&](const DatabaseRow& row) { model.step = stepIn(row, 0); }));
    // What was logged at the model's own step comes last, and stands.
    std::map<std::string, double> atItsStep;
    CAIRN_TRY(store.query("SELECT metric_name, metric_value, metric_step FROM logged_model_metrics WHERE model_id = ?1 "
                          "ORDER BY metric_step, metric_timestamp_ms",
                          modelId, [&](const DatabaseRow& row) {
                              Metrics& metrics =
                                  stepIn(row, 2) == model.step && model.step != 0 ? atItsStep : model.metrics;
                              metrics[row.text(0)] = row.number(1).value_or(NAN);
                          }));
    for (const auto& [name, value] : atItsStep)
        model.metrics[name] = value;
    return model;
}

} // namespace cairn
