// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "catalog/layouts/layout.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr const char* resultsKey = "checkpoint_results";
constexpr const char* indicesKey = "checkpoint_report_indices";
constexpr const char* latestKey = "latest_checkpoint_result";

std::string folderOf(const Json& result)
{
    return stringAt(result, "checkpoint_dir_name").value_or("");
}

/// One save as the snapshot lists it.
struct Listed {
    Json result;
    Json index; ///< of the report that saved it; null in versions that keep none
};

/// From the worst to the best if the run has a score, and otherwise from the oldest.
std::vector<Listed> listedIn(const Json& snapshot)
{
    std::vector<Listed> all;
    const Json& indices = member(snapshot, indicesKey);
    for (const Json& result : member(snapshot, resultsKey))
        all.push_back({result, indices.is_array() && all.size() < indices.size() ? indices[all.size()] : Json()});
    return all;
}

Rewrite relisted(const Path& file, Json snapshot, const std::vector<Listed>& all)
{
    const bool hasIndices = snapshot.contains(indicesKey);
    snapshot[resultsKey] = Json::array();
    if (hasIndices)
        snapshot[indicesKey] = Json::array();
    const Listed* newest = nullptr;
    for (const Listed& listed : all) {
        snapshot[resultsKey].push_back(listed.result);
        if (hasIndices)
            snapshot[indicesKey].push_back(listed.index);
        const auto order = [](const Listed& l) { return std::pair(l.index, folderOf(l.result)); };
        if (!newest || order(listed) > order(*newest))
            newest = &listed;
    }
    snapshot[latestKey] = newest ? newest->result : Json();
    return {file, pythonJson(snapshot)};
}

Result<Json> parseSnapshot(std::string_view text, const Path& file)
{
    Json snapshot = CAIRN_TRY(parseJson(text, file));
    if (!member(snapshot, resultsKey).is_array())
        return corrupt(file, "it has no list of checkpoints");
    return snapshot;
}

Result<Json> readSnapshot(FileSystem& fs, const Path& folder)
{
    return parseSnapshot(CAIRN_TRY(readFile(fs, folder / raySnapshotName, 64 * MiB)), folder / raySnapshotName);
}

/// The metric by which the list is in order, if that is not the order of saving.
std::optional<RankingMetric> scoreOf(const std::vector<Listed>& all, const Run& run)
{
    if (all.size() < 2 || all[0].index.is_null() || std::ranges::is_sorted(all, {}, &Listed::index))
        return std::nullopt;
    for (const std::string& name : run.metricNames()) {
        std::vector<double> values;
        for (const Listed& listed : all) {
            if (const auto value = numberAt(member(listed.result, "metrics"), name))
                values.push_back(*value);
        }
        if (values.size() < 2 || values.front() == values.back())
            continue;
        if (std::ranges::is_sorted(values))
            return RankingMetric{name, Direction::Max};
        if (std::ranges::is_sorted(values, std::greater()))
            return RankingMetric{name, Direction::Min};
    }
    return std::nullopt;
}

/// A run of Ray Train, whose snapshot lists its saves. It refuses to resume if one of those is gone.
class RayTrainLayout final : public Layout {
public:
    std::string_view name() const override { return "ray-train"; }
    std::string_view choosesBestBy() const override { return "the scores in its snapshot"; }
    bool insistsOnListedSaves() const override { return true; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        if (!tree.find(holding.folder, raySnapshotName))
            return false;
        std::vector<Checkpoint> saves;
        std::set<std::string> seen;
        for (const Listed& listed : listedIn(readSnapshot(tree.fs(), holding.folder).value_or(Json()))) {
            const DirEntry* entry = tree.find(holding.folder, folderOf(listed.result));
            if (!entry || entry->info.type != FileType::Folder || !seen.insert(entry->name).second)
                continue;
            Checkpoint& save =
                saves.emplace_back(checkpointAt(tree, holding.folder / entry->name, entry->info, CheckpointKind::Save));
            save.series = "checkpoint_*/";
            save.mayLackTensors = true; // the payload is up to the script
            if (listed.index.is_number_integer()) {
                save.counter = listed.index.get<std::int64_t>();
                save.counterIsIndex = true;
            }
        }
        replaceCheckpoints(holding, std::move(saves));
        return !holding.checkpoints.empty();
    }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        Run& run = data.run;
        const Path folder = run.checkpoints.empty() ? run.path : run.checkpoints[0].path.parent_path();
        const auto snapshot = readSnapshot(tree.fs(), folder);
        if (!snapshot) {
            run.stateProblem = run.problems.emplace_back(snapshot.error());
            return;
        }
        std::map<std::string, Checkpoint*> byName;
        for (Checkpoint& checkpoint : run.checkpoints)
            byName[nameOf(checkpoint.path)] = &checkpoint;
        const std::vector<Listed> all = listedIn(*snapshot);
        for (const Listed& listed : all) {
            if (Checkpoint* save = byName[folderOf(listed.result)])
                giveMetrics(*save, listed);
            else if (!exists(tree.fs(), folder / folderOf(listed.result)).value_or(true))
                run.problems.push_back({ErrorKind::NotFound, folder / folderOf(listed.result),
                                        "it is gone, and Ray Train will not resume until a repair drops its entry"});
        }
        if (const Checkpoint* latest = byName[folderOf(member(*snapshot, latestKey))])
            run.latest = latest->path;
        run.metric = scoreOf(all, run);
        if (run.metric)
            addRecordedBest(run, byName[folderOf(all.back().result)], folderOf(all.back().result));
        for (const Json& pending : member(*snapshot, "pending_training_results"))
            run.links.push_back({folder / raySnapshotName, folder / folderOf(pending)});
    }

    Result<std::optional<Rewrite>> recordsAfterRemoving(FolderTree& tree, const Path&,
                                                        const std::vector<Path>& removed) const override
    {
        const auto isBesideSnapshot = [&](const Path& path) { return tree.find(path.parent_path(), raySnapshotName); };
        const auto first = std::ranges::find_if(removed, isBesideSnapshot);
        if (first == removed.end())
            return std::nullopt;
        const Path folder = first->parent_path();
        Json snapshot = CAIRN_TRY(readSnapshot(tree.fs(), folder));
        const std::set<Path> gone(removed.begin(), removed.end());
        std::vector<Listed> all = listedIn(snapshot);
        if (std::erase_if(all, [&](const Listed& l) { return gone.contains(folder / folderOf(l.result)); }) == 0)
            return std::nullopt;
        for (const auto& field : snapshot.items()) {
            if (!field.key().ends_with("_dir_names") || !field.value().is_array())
                continue;
            std::erase_if(field.value().get_ref<Json::array_t&>(), [&](const Json& name) {
                return name.is_string() && gone.contains(folder / name.get<std::string>());
            });
        }
        return relisted(folder / raySnapshotName, std::move(snapshot), all);
    }

    /// Each goes back before the first that used to follow it, which keeps the order of scores.
    Result<std::optional<Rewrite>> recordsAfterRestoring(const Rewrite& record, std::string_view earlier,
                                                         const std::vector<Path>& restored) const override
    {
        const Json snapshot = CAIRN_TRY(parseSnapshot(record.text, record.file));
        const std::vector<Listed> before = listedIn(CAIRN_TRY(parseSnapshot(earlier, record.file)));
        std::vector<Listed> all = listedIn(snapshot);
        const std::size_t count = all.size();
        const std::set<Path> back(restored.begin(), restored.end());
        auto place = std::ssize(all);
        for (std::size_t i = before.size(); i-- > 0;) {
            const std::string name = folderOf(before[i].result);
            const auto present = std::ranges::find(all, name, [](const Listed& l) { return folderOf(l.result); });
            if (present != all.end())
                place = present - all.begin();
            else if (back.contains(record.file.parent_path() / name))
                all.insert(all.begin() + place, before[i]);
        }
        return all.size() == count ? std::nullopt : std::optional(relisted(record.file, snapshot, all));
    }

    std::vector<Path> danglingRecords(FolderTree& tree, const Path& home) const override
    {
        std::vector<Path> gone;
        for (const Listed& listed : listedIn(readSnapshot(tree.fs(), home).value_or(Json()))) {
            if (const Path save = home / folderOf(listed.result); !exists(tree.fs(), save).value_or(true))
                gone.push_back(save);
        }
        return gone;
    }

private:
    static void giveMetrics(Checkpoint& save, const Listed& listed)
    {
        const Json& metrics = member(listed.result, "metrics");
        for (const auto& metric : metrics.items()) {
            if (metric.value().is_number() && metric.key() != "epoch" && metric.key() != "step")
                save.metrics[metric.key()] = metric.value().get<double>();
        }
        save.epoch = numberAt(metrics, "epoch");
        save.step = integerAt(metrics, "step");
    }
};

} // namespace

const Layout& rayTrainLayout()
{
    static const RayTrainLayout layout;
    return layout;
}

} // namespace cairn
