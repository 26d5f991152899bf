// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "catalog/layouts/layout.h"
#include "formats/standins.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view stateName = "training_state.json";

/// `checkpoint-<step>/` folders that each have a `training_state.json`, and a `best_model/` copy.
class StepdirsLayout final : public Layout {
public:
    std::string_view name() const override { return "stepdirs"; }
    bool keepsOwnLog() const override { return true; }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        std::optional<double> bestValue;
        for (Checkpoint& checkpoint : data.run.checkpoints) {
            if (!checkpoint.isFolder)
                continue;
            checkpoint.step = checkpoint.step ? checkpoint.step : checkpoint.counter;
            if (!checkpoint.hasFile(stateName))
                continue;
            const auto state = readJsonFile(tree.fs(), checkpoint.path / stateName);
            if (!state) {
                checkpoint.findings.push_back(findingOf(state.error(), checkpoint.path));
                continue;
            }
            applyState(checkpoint, *state);
            if (const auto value = numberAt(*state, "best_metric"); value && checkpoint.isOriginal())
                bestValue = value;
        }
        for (const Checkpoint& checkpoint : data.run.checkpoints) {
            if (bestValue && !data.run.metric)
                adoptMetricWithValue(data.run, checkpoint.metrics, *bestValue);
        }
    }

private:
    static void applyState(Checkpoint& checkpoint, const Json& state)
    {
        checkpoint.step = checkpoint.step ? checkpoint.step : integerAt(state, "step");
        checkpoint.epoch = numberAt(state, "current_epoch");
        for (const auto& metric : member(state, "metrics").items()) {
            if (metric.value().is_number())
                checkpoint.metrics[metric.key()] = metric.value().get<double>();
        }
        // The trainer's loader only warns of a missing model file, and goes on with no weights.
        const Json& files = member(state, "checkpoint_files");
        const auto model = stringAt(files, "model");
        const auto standsForModel = [&](const TreeEntry& file) {
            const std::string name = nameOf(file.path);
            return withoutForeignSuffixes(name) == *model;
        };
        if (model && !checkpoint.hasFile(*model) && std::ranges::none_of(checkpoint.files, standsForModel))
            checkpoint.findings.push_back(
                {Verdict::Corrupt, FindingCode::MissingWeights, *model + ": the weights are missing"});
        for (const std::string_view part : {"optimizer", "scheduler"}) {
            if (const auto file = stringAt(files, part))
                requireForResuming(checkpoint, {*file});
        }
    }
};

} // namespace

const Layout& stepdirsLayout()
{
    static const StepdirsLayout layout;
    return layout;
}

} // namespace cairn
