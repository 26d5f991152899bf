// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"

#include "catalog/parameters.h"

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
        // What its own measure of fitness rests on, for each task.
        for (const char* metric :
             {"metrics/mAP50-95(M)", "metrics/mAP50-95(P)", "metrics/mAP50-95(B)", "metrics/accuracy_top1"}) {
            if (!data.run.metric && data.history.series.contains(metric))
                data.run.metric = {metric, Direction::Max};
        }
        if (data.run.metric)
            data.run.isUnfinished =
                stoppedShort(readParameters(tree, data.run, task), data.history.series.at(data.run.metric->name));
    }

private:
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
