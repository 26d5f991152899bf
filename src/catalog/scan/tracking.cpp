// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/tracking.h"

#include "base/text.h"
#include "metrics/mlflowstore.h"

#include <algorithm>

namespace cairn {
namespace {

bool isRunId(std::string_view name)
{
    constexpr std::size_t length = 32;
    return name.size() == length && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool isLoggedModel(const Checkpoint& checkpoint)
{
    const std::string name = checkpoint.isFolder ? nameOf(checkpoint.path) : "";
    return name.starts_with("m-") && isRunId(std::string_view(name).substr(2));
}

/// The nearest, in `folder` or up to `levels` above it. Beside `mlruns/` it may have any name.
Path storeAbove(FolderTree& tree, Path folder, int levels)
{
    for (int level = 0; level <= levels && folder.has_relative_path(); ++level, folder = folder.parent_path()) {
        if (tree.find(folder, "mlflow.db"))
            return folder / "mlflow.db";
        if (!tree.find(folder, "mlruns") && !tree.find(folder, "mlartifacts") && nameOf(folder) != "mlruns")
            continue;
        for (const DirEntry& entry : tree.list(folder)) {
            const bool isDatabase = isOneOf(Path(entry.name).extension().native(), {".db", ".sqlite", ".sqlite3"});
            if (isDatabase && hasWord(entry.name, {"mlflow", "mlruns", "tracking", "store", "backend", "mydb"}))
                return folder / entry.name;
        }
    }
    return {};
}

Path folderWithRunId(Path folder)
{
    for (int level = 0; level < 4 && folder.has_relative_path(); ++level, folder = folder.parent_path()) {
        if (isRunId(nameOf(folder)))
            return folder;
    }
    return {};
}

/// Returns the run that they are all of; empty if they are of several.
Result<std::string> scoreLoggedModels(Database& store, Run& run)
{
    std::set<std::string> sources;
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!isLoggedModel(checkpoint))
            continue;
        LoggedModel model = CAIRN_TRY(loggedModelIn(store, nameOf(checkpoint.path)));
        checkpoint.step = model.step;
        checkpoint.metrics = std::move(model.metrics);
        checkpoint.hasOwnScores = !checkpoint.metrics.empty();
        sources.insert(model.runId);
    }
    return sources.size() == 1 ? *sources.begin() : std::string();
}

/// The one tracked run that was under way when the newest save was written.
Result<std::string> runAtTimeOfSaves(Database& store, const Run& run)
{
    constexpr Timestamp slack = 60 * nanosPerSecond;
    const std::vector<TrackedRun> all = CAIRN_TRY(trackedRunsIn(store));
    if (all.empty() || run.checkpoints.empty())
        return std::string();
    const Timestamp saved = std::ranges::max_element(run.checkpoints, {}, &Checkpoint::modified)->modified;
    for (const Timestamp margin : {Timestamp(0), slack}) {
        std::vector<std::string> fitting;
        for (const TrackedRun& tracked : all) {
            if (tracked.started <= saved && saved - margin <= tracked.ended.value_or(saved))
                fitting.push_back(tracked.id);
        }
        if (fitting.size() == 1)
            return fitting[0];
    }
    if (all.size() == 1 && store.path().parent_path() == run.path) // a copy has lost its times
        return all[0].id;
    return fail(ErrorKind::NotFound, store.path(), "neither an id nor a time ties one of its {} to these checkpoints",
                countOf(all.size(), "run"));
}

Result<History> readFromStore(FileSystem& fs, const Path& file, std::string runId, Run& run, const Task& task)
{
    const auto store = CAIRN_TRY(Database::open(fs, file, task));
    if (!CAIRN_TRY(isMlflowStore(*store)))
        return fail(ErrorKind::Unsupported, file, "it lacks MLflow's tables");
    if (std::ranges::any_of(run.checkpoints, isLoggedModel))
        runId = CAIRN_TRY(scoreLoggedModels(*store, run));
    else if (runId.empty())
        runId = CAIRN_TRY(runAtTimeOfSaves(*store, run));
    return runId.empty() ? History() : CAIRN_TRY(historyOfTrackedRun(*store, runId));
}

} // namespace

bool isTrackedFolder(FolderTree& tree, const Path& folder)
{
    return isRunId(nameOf(folder)) && !storeAbove(tree, folder, 3).empty();
}

Result<History> readTrackedHistory(FolderTree& tree, Run& run, const Task& task)
{
    const Path tracked = folderWithRunId(run.path);
    const bool isNamedByMlflow = !tracked.empty() || std::ranges::any_of(run.checkpoints, isLoggedModel);
    const Path file = storeAbove(tree, tracked.empty() ? run.path : tracked, isNamedByMlflow ? 3 : 2);
    if (file.empty())
        return History();
    auto history = readFromStore(tree.fs(), file, nameOf(tracked), run, task);
    CAIRN_TRY(task.check());
    if (history)
        return history;
    // A store that merely lies nearby may have nothing to do with this run.
    if (history.failedAs(ErrorKind::NotFound))
        run.problems.push_back(history.error());
    else
        run.hold(history.error());
    return History();
}

} // namespace cairn
