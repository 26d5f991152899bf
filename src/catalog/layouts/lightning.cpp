// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/storedpaths.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>
#include <utility>

namespace cairn {
namespace {

/// `.ckpt` files with `key=value` names, which record inside them what their callback thinks is the best.
class LightningLayout final : public Layout {
public:
    std::string_view name() const override { return "lightning"; }
    bool leavesSavesToTheScript() const override { return true; }

    std::string_view choosesBestBy() const override { return "the best_model_path inside its checkpoints"; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        return std::ranges::any_of(holding.checkpoints, [&](const Checkpoint& c) {
            return extensionOf(nameOf(c.path)) == "ckpt"
                   && (contains(nameOf(c.path), "=") || tree.find(holding.folder.parent_path(), "hparams.yaml"));
        });
    }

    void describe(FolderTree&, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        data.epochShift = 0;
        data.run.epochsFromZero = true;
        // A resumed run saves the same name again with `-v1`, and the log keeps only the later attempt.
        std::map<std::string, std::pair<std::int64_t, Checkpoint*>> newestAttempt;
        for (Checkpoint& checkpoint : data.run.checkpoints) {
            const std::string stem(stemOf(nameOf(checkpoint.path)));
            const std::size_t mark = stem.rfind("-v");
            const auto version =
                mark == std::string::npos ? std::nullopt : parseInteger(std::string_view(stem).substr(mark + 2));
            auto& [highest, newest] =
                newestAttempt[checkpoint.path.parent_path() / (version ? stem.substr(0, mark) : stem)];
            Checkpoint* loser = &checkpoint;
            if (!newest || version.value_or(0) > highest) {
                highest = version.value_or(0);
                loser = std::exchange(newest, &checkpoint);
            }
            if (loser)
                loser->superseded = true;
        }
    }
};

/// What one ModelCheckpoint had recorded when a checkpoint was saved.
struct CallbackRecord {
    std::string name;
    RankingMetric metric;
    std::string bestPath;
};

std::vector<CallbackRecord> recordsIn(const StoredFacts& facts)
{
    constexpr std::string_view ending = "/monitor";
    std::vector<CallbackRecord> records;
    for (const StoredValue& stored : facts.values) {
        // With nothing monitored, the callback calls the latest its best.
        const auto* monitor = std::get_if<std::string>(&stored.value);
        if (!monitor || !stored.name.starts_with("callbacks/") || !stored.name.ends_with(ending))
            continue;
        const std::string name = stored.name.substr(0, stored.name.size() - ending.size());
        const auto* path = std::get_if<std::string>(facts.value(name + "/best_model_path"));
        if (!path && !contains(name, "ModelCheckpoint")) // a subclass may have any name
            continue;
        // Early versions leave the mode out of the name.
        Direction direction = contains(name, "'mode': 'max'") ? Direction::Max : Direction::Min;
        if (!contains(name, "'mode'"))
            direction = guessDirection(*monitor).value_or(direction);
        records.push_back({name, {*monitor, direction}, path ? *path : ""});
    }
    return records;
}

/// The checkpoints whose records are the latest, newest first: in each folder, the one written last and those at the
/// highest step. At one step, each callback saves before the next has updated its record.
std::vector<std::size_t> latestRecorders(const std::vector<const StoredFacts*>& facts, const Run& run)
{
    std::map<Path, std::vector<std::size_t>> byFolder;
    for (std::size_t i = 0; i < facts.size(); ++i) {
        if (run.checkpoints[i].kind != CheckpointKind::Kept && !recordsIn(*facts[i]).empty())
            byFolder[run.checkpoints[i].path.parent_path()].push_back(i);
    }
    const auto stepOf = [&](std::size_t i) { return facts[i]->step; };
    const auto timeOf = [&](std::size_t i) { return run.checkpoints[i].modified; };
    std::vector<std::size_t> latest;
    for (const auto& [folder, all] : byFolder) {
        const std::size_t highest = std::ranges::max(all, {}, stepOf);
        std::ranges::copy_if(all, std::back_inserter(latest),
                             [&](std::size_t i) { return stepOf(i) == stepOf(highest); });
        const std::size_t last = std::ranges::max(all, {}, timeOf);
        if (stepOf(last) != stepOf(highest) && timeOf(last) > timeOf(highest) + 2 * nanosPerSecond)
            latest.push_back(last);
    }
    // Times may be those of a download, so they decide only among equal steps.
    std::ranges::stable_sort(latest, std::greater(), [&](std::size_t i) { return std::pair(stepOf(i), timeOf(i)); });
    return latest;
}

} // namespace

void adoptCallbackRecords(const std::vector<const StoredFacts*>& facts, Run& run)
{
    const std::vector<std::size_t> recorders = latestRecorders(facts, run);
    if (recorders.empty())
        return;
    const StoredPaths paths(run);
    std::set<std::string> settled;
    for (const std::size_t recorder : recorders) {
        for (const CallbackRecord& record : recordsIn(*facts[recorder])) {
            if (!run.metric)
                run.metric = record.metric;
            run.directions.emplace(record.metric.name, record.metric.direction);
            const Checkpoint* best = paths.find(record.bestPath);
            const bool isItsLatest = settled.insert(record.name).second;
            if (!best && isItsLatest)
                addRecordedBest(run, nullptr, record.bestPath);
            else if (best && isItsLatest && record.metric.name == run.metric->name)
                addRecordedBest(run, best, record.bestPath, record.metric.name);
            else if (best && best->path != run.trainerBest)
                run.otherBests.push_back({best->path, record.metric.name});
        }
    }
}

const Layout& lightningLayout()
{
    static const LightningLayout layout;
    return layout;
}

} // namespace cairn
