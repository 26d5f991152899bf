// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/registry.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/storedpaths.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view usualName = usualRegistryName;
constexpr std::string_view scoreName = "performance_score";

std::optional<RegistryEntry> entryOf(const Json& json)
{
    const auto id = stringAt(json, "checkpoint_id");
    const auto path = stringAt(json, "file_path");
    const auto created = stringAt(json, "created_at");
    const auto score = numberAt(json, scoreName);
    if (!id || !path || !created || !score)
        return std::nullopt;
    RegistryEntry entry{*id,      path->substr(path->find_last_of("/\\") + 1),
                        *created, numberAt(json, "file_size_mb").value_or(0),
                        *score,   numberAt(json, "epoch")};
    entry.storedPath = *path;
    if (const auto artifact = stringAt(json, "wandb_artifact_name"))
        entry.publication = {*artifact, stringAt(json, "wandb_run_id").value_or("")};
    for (const std::string_view metric :
         Words{scoreName, "accuracy", "loss", "val_accuracy", "val_loss", "reward", "pnl"}) {
        if (const auto value = numberAt(json, metric))
            entry.metrics.emplace(metric, *value);
    }
    return entry;
}

std::optional<Registry> readRegistry(FileSystem& fs, const Path& file)
{
    const Json json = readJsonFile(fs, file).value_or(Json());
    Registry registry{file};
    for (const auto& model : json.items()) {
        if (!json.is_object() || !model.value().is_array())
            return std::nullopt;
        for (const Json& item : model.value()) {
            auto entry = entryOf(item);
            if (!entry)
                return std::nullopt;
            registry.models[model.key()].push_back(std::move(*entry));
        }
    }
    return registry.models.empty() ? std::nullopt : std::optional(std::move(registry));
}

/// `<model>_<date>_<time>.pt`
bool isNamedAsSave(std::string_view file, const std::string& model)
{
    const std::string_view stem = stemOf(file);
    return hasCheckpointExtension(file) && stem.starts_with(model + "_") && stem.size() == model.size() + 16
           && parseInteger(stem.substr(model.size() + 1, 8)) && parseInteger(stem.substr(model.size() + 10));
}

/// Model folders under a JSON file that scores their checkpoints. The trainer goes by that file alone.
class RegistryLayout final : public Layout {
public:
    std::string_view name() const override { return "registry"; }
    bool keepsOwnLog() const override { return true; }
    Path homeOf(const Path& run) const override { return run.parent_path(); }
    std::string_view choosesBestBy() const override { return "the highest score in its registry"; }

    bool claim(FolderTree& tree, Holding& holding) const override
    {
        const Path& folder = holding.folder;
        const std::string model = nameOf(folder);
        const bool looksSo = std::ranges::any_of(
            tree.list(folder), [&](const DirEntry& entry) { return isNamedAsSave(entry.name, model); });
        const bool hasUsualFile = tree.find(folder.parent_path(), usualName) != nullptr;
        if (!looksSo && !hasUsualFile)
            return false;
        const auto registry = findRegistry(tree, folder.parent_path());
        // The trainer rewrites the file in place, so one that does not parse may be a registry caught half written.
        const bool isUnreadable =
            !registry && looksSo && hasUsualFile && !readJsonFile(tree.fs(), folder.parent_path() / usualName);
        if (!isUnreadable && (!registry || (!looksSo && !registry->models.contains(model))))
            return false;

        std::vector<Checkpoint> saves;
        for (const DirEntry& entry : tree.list(folder)) {
            if (entry.info.type == FileType::Folder
                || !(isNamedAsSave(entry.name, model) || (registry && entryFor(*registry, model, entry.name))))
                continue;
            Checkpoint save = checkpointAt(tree, folder / entry.name, entry.info, CheckpointKind::Save);
            save.step.reset();
            save.metrics.clear();
            save.counterIsIndex = true;
            save.series = model + "_*";
            addOrPairTwin(saves, std::move(save));
        }
        replaceCheckpoints(holding, std::move(saves));
        return true;
    }

    void describe(FolderTree& tree, RunData& data, const std::vector<Path>&, const Task&) const override
    {
        Run& run = data.run;
        auto registry = findRegistry(tree, run.home);
        if (!registry) {
            run.stateProblem = run.problems.emplace_back(
                Error{ErrorKind::Corrupt, run.home / usualName, "its JSON is damaged or cut off"});
            return;
        }
        std::vector<RegistryEntry> entries = registry->models[nameOf(run.path)];
        std::vector<RegistryEntry> present;
        const StoredPaths paths(run);
        const RegistryEntry* best = entries.empty() ? nullptr : &bestOf(entries);
        for (const RegistryEntry& entry : entries) {
            if (paths.findOriginal(entry.fileName))
                present.push_back(entry);
            else
                run.problems.push_back({ErrorKind::NotFound, run.path / entry.fileName,
                                        &entry == best
                                            ? "it is gone, and as it has the best score the trainer will load nothing"
                                            : "it is gone, but the registry still lists it"});
        }
        run.metric = {std::string(scoreName), Direction::Max};
        if (!present.empty()) {
            run.trainerBest = paths.findOriginal(bestOf(present).fileName)->path;
            run.latest = paths.findOriginal(latestOf(present).fileName)->path;
        }
        std::ranges::stable_sort(entries, {}, &RegistryEntry::createdAt);
        placeEntries(entries, data);
    }

    /// The loader does not fall back on the runner-up, so an entry goes together with its file.
    Result<std::optional<Rewrite>> recordsAfterRemoving(FolderTree& tree, const Path& home,
                                                        const std::vector<Path>& removed) const override
    {
        const auto registry = findRegistry(tree, home);
        if (!registry)
            return fail(ErrorKind::Refused, home, "its registry cannot be read");
        Json json = CAIRN_TRY(readJsonFile(tree.fs(), registry->file));
        bool changed = false;
        for (const Path& file : removed) {
            const std::string model = nameOf(file.parent_path());
            if (const RegistryEntry* entry = entryFor(*registry, model, nameOf(file));
                entry && json[model].is_array()) {
                std::erase_if(json[model].get_ref<Json::array_t&>(),
                              [&](const Json& item) { return stringAt(item, "checkpoint_id") == entry->id; });
                changed = true;
            }
        }
        return changed ? std::optional(Rewrite{registry->file, pythonJson(json)}) : std::nullopt;
    }

    Result<std::optional<Rewrite>> recordsAfterRestoring(const Rewrite& record, std::string_view earlier,
                                                         const std::vector<Path>& restored) const override
    {
        const Json before = CAIRN_TRY(parseJson(earlier, record.file));
        Json json = CAIRN_TRY(parseJson(record.text, record.file));
        if (!json.is_object())
            return corrupt(record.file, "it is not a registry");
        bool changed = false;
        for (const Path& file : restored) {
            const std::string model = nameOf(file.parent_path());
            const auto namesFile = [&](const Json& item) {
                return entryOf(item).value_or(RegistryEntry()).fileName == withoutWrapperSuffix(nameOf(file));
            };
            const Json& entries = member(before, model);
            const Json& current = member(json, model);
            const auto entry = std::find_if(entries.begin(), entries.end(), namesFile);
            if (entry != entries.end() && (current.is_array() || current.is_null())
                && std::none_of(current.begin(), current.end(), namesFile)) {
                json[model].push_back(*entry);
                changed = true;
            }
        }
        return changed ? std::optional(Rewrite{record.file, pythonJson(json)}) : std::nullopt;
    }

    std::vector<Path> danglingRecords(FolderTree& tree, const Path& home) const override
    {
        std::vector<Path> gone;
        for (const auto& [model, entries] : findRegistry(tree, home).value_or(Registry()).models) {
            // A folder that cannot be listed may still hold them.
            if (const auto& problem = tree.problem(home / model); problem && problem->kind != ErrorKind::NotFound)
                continue;
            for (const RegistryEntry& entry : entries) {
                if (!tree.find(home / model, entry.fileName) && !isElsewhere(tree.fs(), home, entry))
                    gone.push_back(home / model / entry.fileName);
            }
        }
        return gone;
    }

private:
    /// Whether the stored path opens. If it is relative, the trainer's working folder is above the registry.
    static bool isElsewhere(FileSystem& fs, const Path& home, const RegistryEntry& entry)
    {
        for (Path folder = home; folder.has_relative_path(); folder = folder.parent_path()) {
            if (exists(fs, folder / entry.storedPath).value_or(true))
                return true;
        }
        return false;
    }

    static const RegistryEntry* entryFor(const Registry& registry, const std::string& model, std::string_view file)
    {
        const auto entries = registry.models.find(model);
        if (entries == registry.models.end())
            return nullptr;
        const auto found = std::ranges::find(entries->second, withoutWrapperSuffix(file), &RegistryEntry::fileName);
        return found == entries->second.end() ? nullptr : &*found;
    }

    /// There are no steps. Epochs serve if they rise with time; otherwise the saves are counted.
    static void placeEntries(const std::vector<RegistryEntry>& oldestFirst, RunData& data)
    {
        const bool byEpoch =
            std::ranges::all_of(oldestFirst,
                                [](const RegistryEntry& e) { return wholeNumber(e.epoch.value_or(0.5)).has_value(); })
            && std::ranges::adjacent_find(oldestFirst, std::greater_equal(), &RegistryEntry::epoch)
                   == oldestFirst.end();
        data.history.axis = byEpoch ? Axis::Epoch : Axis::Step;
        data.epochShift = 0;
        data.logGoesWithCheckpoints = true;
        std::map<std::string_view, std::pair<const RegistryEntry*, double>> byFile;
        for (const RegistryEntry& entry : oldestFirst) {
            const double place = byEpoch ? *entry.epoch : double(&entry - oldestFirst.data() + 1);
            byFile[entry.fileName] = {&entry, place};
            for (const auto& [metric, value] : entry.metrics)
                data.history.series[metric].push_back({place, value});
        }
        for (Checkpoint& checkpoint : data.run.checkpoints) {
            if (const auto& [entry, place] =
                    byFile[withoutWrapperSuffix(checkpoint.path.native()).substr(data.run.path.native().size() + 1)];
                entry) {
                checkpoint.step = wholeNumber(place);
                checkpoint.epoch = entry->epoch;
                checkpoint.metrics = entry->metrics;
                checkpoint.publication = entry->publication;
                checkpoint.counter = checkpoint.counter.value_or(0);
            } else if (checkpoint.isOriginal()) {
                checkpoint.series = "files with no entry";
                checkpoint.superseded = true;
                checkpoint.findings.push_back({Verdict::Ok, FindingCode::Unlisted,
                                               "the registry has no entry for it, so the trainer does not know of it"});
            }
        }
    }
};

} // namespace

std::optional<Registry> findRegistry(FolderTree& tree, const Path& folder)
{
    if (auto usual = tree.find(folder, usualName) ? readRegistry(tree.fs(), folder / usualName) : std::nullopt)
        return usual;
    // Another name may be a backup, so it is not believed while the usual file is there but broken.
    if (tree.find(folder, usualName) && !readJsonFile(tree.fs(), folder / usualName))
        return std::nullopt;
    for (const DirEntry& entry : tree.list(folder)) {
        if (auto other = entry.name.ends_with(".json") && entry.info.size < 64 * MiB
                             ? readRegistry(tree.fs(), folder / entry.name)
                             : std::nullopt)
            return other;
    }
    return std::nullopt;
}

const RegistryEntry& bestOf(const std::vector<RegistryEntry>& entries)
{
    return *std::ranges::min_element(
        entries, [](double a, double b) { return isBetter(a, b, Direction::Max); }, &RegistryEntry::score);
}

const RegistryEntry& latestOf(const std::vector<RegistryEntry>& entries)
{
    return *std::ranges::max_element(entries, {}, &RegistryEntry::createdAt);
}

const Layout& registryLayout()
{
    static const RegistryLayout layout;
    return layout;
}

} // namespace cairn
