// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "formats/open.h"
#include "formats/roles.h"
#include "metrics/textlines.h"

namespace cairn {
namespace {

bool isBookkeeping(std::string_view metric)
{
    return metric.starts_with("time_") || metric.starts_with("timesteps_") || metric.starts_with("config/")
           || isOneOf(metric,
                      {"timestamp", "episodes_total", "iterations_since_restore", "pid", "done", "should_checkpoint",
                       "trial_id", "experiment_id", "experiment_tag", "warmup_time", "hostname"});
}

/// A trial of Ray Tune, in its old API or its current one. The number of a `checkpoint_<n>/` is not its iteration.
class RayTuneLayout final : public Layout {
public:
    std::string_view name() const override { return "ray-tune"; }
    bool keepsOwnLog() const override { return true; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        const Path& trial = holding.folder;
        const bool hasRecords =
            tree.find(trial, "params.json") && (tree.find(trial, "result.json") || tree.find(trial, "progress.csv"));
        std::vector<Checkpoint> saves;
        for (const DirEntry& entry : tree.list(trial)) {
            if (entry.info.type == FileType::Folder && entry.name.starts_with("checkpoint_")
                && parseInteger(entry.name.substr(11))
                && (hasRecords || tree.find(trial / entry.name, ".is_checkpoint")))
                saves.push_back(checkpointAt(tree, trial / entry.name, entry.info, CheckpointKind::Save));
        }
        if (saves.empty())
            return false;
        for (Checkpoint& save : saves) {
            save.counterIsIndex = true;
            save.mayLackTensors = true; // the payload is up to the script
            for (const DirEntry& entry : tree.list(save.path)) {
                if (isTemporaryName(entry.name))
                    holding.leftovers.push_back(
                        leftoverAt(tree, save.path / entry.name, entry.info, "a copy that never finished"));
            }
        }
        replaceCheckpoints(holding, std::move(saves));
        return true;
    }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>& logs, const Task& task) const override
    {
        Run& run = data.run;
        data.history = readLogsNamed(tree, logs, {"result.json", "progress.csv"}, task);
        std::erase_if(data.history.series, [](const auto& series) { return isBookkeeping(series.first); });
        const std::map<std::string, std::int64_t> logged = iterationsByFolder(tree.fs(), run.path / "result.json");
        for (Checkpoint& checkpoint : run.checkpoints) {
            if (const auto found = logged.find(nameOf(checkpoint.path)); found != logged.end())
                checkpoint.step = found->second;
            for (const TreeEntry& file : checkpoint.files) {
                const auto marker =
                    nameOf(file.path).ends_with(".tune_metadata") ? openFile(tree.fs(), file.path, task) : Contents();
                if (const auto* iteration = std::get_if<std::int64_t>(marker ? marker->value("iteration") : nullptr))
                    checkpoint.step = *iteration;
            }
        }
    }

private:
    static std::map<std::string, std::int64_t> iterationsByFolder(FileSystem& fs, const Path& results)
    {
        std::map<std::string, std::int64_t> iterations;
        const auto source = fs.open(results);
        if (!source)
            return iterations;
        TextLines lines(**source);
        while (const auto line = lines.next().value_or(std::nullopt)) {
            const Json result =
                contains(*line, "checkpoint_dir_name") ? parseJson(*line, results).value_or(Json()) : Json();
            const auto folder = stringAt(result, "checkpoint_dir_name");
            if (const auto iteration = integerAt(result, "training_iteration"); folder && iteration)
                iterations[*folder] = *iteration;
        }
        return iterations;
    }
};

} // namespace

const Layout& rayTuneLayout()
{
    static const RayTuneLayout layout;
    return layout;
}

} // namespace cairn
