// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/inference/torn.h"
#include "catalog/scan/storedpaths.h"
#include "metrics/logs.h"

#include <set>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

const auto& layouts()
{
    static const std::array all{&registryLayout(), &rayTrainLayout(), &rayTuneLayout(),   &huggingFaceLayout(),
                                &stepdirsLayout(), &rollingLayout(),  &lightningLayout(), &ultralyticsLayout()};
    return all;
}

} // namespace

std::vector<PromotionRecord> Layout::promotionRecords(const Checkpoint& source) const
{
    Json info{{"step", source.step ? Json(*source.step) : Json()},
              {"source_checkpoint", source.path.native()},
              {"timestamp", formatLocalTime(now())}};
    if (!source.metrics.empty())
        info["metrics"] = source.metrics;
    return {{std::string(bestModelInfoName), pythonJson(info)}};
}

const Layout& layoutNamed(std::string_view name)
{
    const auto* found = std::ranges::find(layouts(), name, &Layout::name);
    return found == layouts().end() ? plainLayout() : **found;
}

const Layout& layoutOfRecord(const Path& file)
{
    if (nameOf(file.parent_path()) == stateFolderName)
        return plainLayout();
    return nameOf(file) == raySnapshotName ? rayTrainLayout() : registryLayout();
}

void replaceCheckpoints(Holding& holding, std::vector<Checkpoint> saves)
{
    std::set<Path> paths;
    for (Checkpoint& save : saves) {
        save.basis = Basis::Layout;
        paths.insert(save.path);
    }
    std::ranges::copy_if(holding.checkpoints, std::back_inserter(saves),
                         [&](const Checkpoint& c) { return !paths.contains(c.path); });
    holding.checkpoints = std::move(saves);
}

History readLogsNamed(FolderTree& tree, const std::vector<Path>& logs, Words names, const Task& task)
{
    History history;
    for (const std::string_view name : names) {
        const auto log = std::ranges::find_if(logs, [&](const Path& file) { return nameOf(file) == name; });
        if (log != logs.end() && history.series.empty())
            history =
                readLogs(tree.fs(), {*log}, Axis::Step, task).value_or(History()); // the caller sees a stop itself
    }
    return history;
}

void addRecordedBest(Run& run, const Checkpoint* best, std::string_view stored, std::string by)
{
    if (!best) {
        if (!stored.empty() && std::ranges::count(run.missingBests, storedName(stored)) == 0)
            run.missingBests.push_back(storedName(stored));
    } else if (run.trainerBest.empty()) {
        run.trainerBest = best->path;
    } else if (run.trainerBest != best->path) {
        run.otherBests.push_back({best->path, std::move(by)});
    }
}

void requireForResuming(Checkpoint& checkpoint, Words names)
{
    std::vector<std::string> missing;
    for (const std::string_view name : names) {
        if (!checkpoint.hasFile(name))
            missing.emplace_back(name);
    }
    if (missing.empty() || !checkpoint.isOriginal())
        return;
    markIncomplete(checkpoint, "it lacks " + join(missing, " and "));
}

void adoptMetricWithValue(Run& run, const Metrics& best, double value)
{
    for (const std::string& name : run.metricNames()) {
        const auto recorded = best.find(name);
        if (recorded == best.end() || recorded->second != value)
            continue;
        // Where the name does not give the direction, the side on which the others lie does.
        const bool anyLower = std::ranges::any_of(
            run.checkpoints, [&](const Checkpoint& c) { return c.metric(name).value_or(value) < value; });
        run.metric = {name, guessDirection(name).value_or(anyLower ? Direction::Max : Direction::Min)};
        return;
    }
}

} // namespace cairn
