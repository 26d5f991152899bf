// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"

#include "catalog/scan/parameters.h"

#include <algorithm>

namespace cairn {
namespace {

/// `weights/{best,last,epoch<n>}.pt` under `results.csv` and `args.yaml`.
class UltralyticsLayout final : public Layout {
public:
    std::string_view name() const override { return "ultralytics"; }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>& logs, const Task& task) const override
    {
        data.history = readLogsNamed(tree, logs, {"results.csv"}, task);
        addFitness(data.history);
        for (const char* metric : {"fitness", "metrics/mAP50-95(M)", "metrics/mAP50-95(P)", "metrics/mAP50-95(B)",
                                   "metrics/mIoU", "metrics/accuracy_top1"}) {
            if (!data.run.metric && data.history.series.contains(metric))
                data.run.metric = {metric, Direction::Max};
        }
        if (data.run.metric)
            data.run.isUnfinished =
                stoppedShort(readParameters(tree, data.run, task), data.history.series.at(data.run.metric->name));
    }

private:
    /// For some tasks, the score that it chooses its best by is made of two that it logs.
    static void addFitness(History& history)
    {
        struct Recipe {
            const char* one;
            const char* other;
            double weight;
        };
        for (const Recipe recipe : {Recipe{"metrics/mAP50-95(B)", "metrics/mAP50-95(M)", 1},
                                    Recipe{"metrics/mAP50-95(B)", "metrics/mAP50-95(P)", 1},
                                    Recipe{"metrics/accuracy_top1", "metrics/accuracy_top5", 0.5}}) {
            if (!history.series.contains(recipe.one) || !history.series.contains(recipe.other))
                continue;
            Series fitness;
            for (const Point point : history.series[recipe.one]) {
                if (const auto other = valueAt(history.series[recipe.other], point.step))
                    fitness.push_back({point.step, recipe.weight * (point.value + *other)});
            }
            if (!fitness.empty() && history.series.try_emplace("fitness", std::move(fitness)).second)
                history.sources["fitness"] = history.sources[recipe.one];
        }
    }

    /// Whether it had epochs to go, and had not yet run out of patience.
    static bool stoppedShort(const std::vector<StoredValue>& arguments, const Series& fitness)
    {
        const auto argument = [&](std::string_view name) {
            const auto found = std::ranges::find(arguments, name, &StoredValue::name);
            const auto* value = found == arguments.end() ? nullptr : std::get_if<std::int64_t>(&found->value);
            return value ? *value : 0;
        };
        const auto sinceBest = fitness.end() - std::ranges::max_element(fitness, {}, &Point::value) - 1;
        const bool stoppedEarly = argument("patience") > 0 && sinceBest >= argument("patience");
        return std::ssize(fitness) < argument("epochs") && !stoppedEarly;
    }
};

} // namespace

const Layout& ultralyticsLayout()
{
    static const UltralyticsLayout layout;
    return layout;
}

} // namespace cairn
