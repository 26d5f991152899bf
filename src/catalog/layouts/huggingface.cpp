// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "catalog/layouts/layout.h"
#include "metrics/readers.h"

namespace cairn {
namespace {

constexpr std::string_view trainerStateName = "trainer_state.json";

/// The Trainer of transformers: `checkpoint-<step>/` folders, each with the whole history so far.
class HuggingFaceLayout final : public Layout {
public:
    std::string_view name() const override { return "huggingface"; }
    bool keepsOwnLog() const override { return true; }
    std::string_view choosesBestBy() const override { return "the best_model_checkpoint in trainer_state.json"; }

    bool claim(FolderTree&, Holding& holding) const override
    {
        return anyHasFile(holding, trainerStateName) || anyHasFile(holding, "training_args.bin");
    }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        Run& run = data.run;
        for (Checkpoint& checkpoint : run.checkpoints) {
            checkpoint.step = checkpoint.step ? checkpoint.step : checkpoint.counter;
            requireForResuming(checkpoint,
                               {trainerStateName}); // written last, so its absence means an interrupted save
        }
        const Json state = newestState(tree, run);
        if (auto history = historyFromRecords(member(state, "log_history"), run.path / trainerStateName))
            data.history = std::move(*history);
        data.logGoesWithCheckpoints = !data.history.series.empty() && !tree.find(run.path, trainerStateName);
        run.isUnfinished = hadFurtherToGo(state);

        for (Checkpoint& checkpoint : run.checkpoints) {
            // A save between two log entries has its epoch only in its own state.
            if (checkpoint.hasFile(trainerStateName)
                && (!checkpoint.step || !valueAt(data.history.epochs, double(*checkpoint.step)))) {
                const Json own = readJsonFile(tree.fs(), checkpoint.path / trainerStateName).value_or(Json());
                checkpoint.step = checkpoint.step ? checkpoint.step : integerAt(own, "global_step");
                checkpoint.epoch = numberAt(own, "epoch");
            }
            for (const auto& [metric, series] : data.history.series) {
                if (const auto value = checkpoint.step ? valueAt(series, double(*checkpoint.step)) : std::nullopt)
                    checkpoint.metrics[metric] = *value;
            }
        }

        if (const Checkpoint* best = findByStoredPath(run, stringAt(state, "best_model_checkpoint").value_or(""))) {
            run.trainerBest = best->path;
            if (const auto value = numberAt(state, "best_metric"))
                adoptMetricWithValue(run, best->metrics, *value);
        }
    }

private:
    /// Earlier versions did not save at the last step, so less than one interval to go counts as finished.
    static bool hadFurtherToGo(const Json& state)
    {
        const Json& control = member(member(member(state, "stateful_callbacks"), "TrainerControl"), "args");
        const auto value = [&](std::string_view key) { return numberAt(state, key).value_or(0); };
        const double interval = std::max(value("save_steps"), 1.0);
        return member(control, "should_training_stop") != true && value("global_step") + interval <= value("max_steps");
    }

    /// The readable state with the highest step. The one at the top of the run is the newest only if training ended.
    static Json newestState(FolderTree& tree, Run& run)
    {
        Json newest;
        const auto consider = [&](const Path& file) {
            auto state = readJsonFile(tree.fs(), file);
            if (!state)
                run.problems.push_back(state.error());
            else if (newest.is_null() || integerAt(*state, "global_step") > integerAt(newest, "global_step"))
                newest = std::move(*state);
            return state.has_value();
        };
        if (tree.find(run.path, trainerStateName))
            consider(run.path / trainerStateName);
        for (std::size_t i = run.checkpoints.size(); i-- > 0;) {
            const Checkpoint& checkpoint = run.checkpoints[i];
            if (checkpoint.isOriginal() && checkpoint.hasFile(trainerStateName)
                && consider(checkpoint.path / trainerStateName))
                break;
        }
        return newest;
    }
};

} // namespace

const Layout& huggingFaceLayout()
{
    static const HuggingFaceLayout layout;
    return layout;
}

} // namespace cairn
