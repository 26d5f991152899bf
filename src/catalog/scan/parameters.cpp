// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/parameters.h"

#include "base/encoding.h"
#include "base/text.h"
#include "formats/open.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace cairn {
namespace {

using Values = std::vector<StoredValue>;

constexpr std::size_t maxParameters = 500;
constexpr std::uint64_t maxFileBytes = 256 * KiB;

Scalar scalarOf(std::string_view text)
{
    if (const auto integer = parseInteger(text))
        return *integer;
    if (const auto number = parseNumber(text))
        return *number;
    if (isOneOf(text, {"true", "True", "false", "False"}))
        return lowered(text) == "true";
    return std::string(text);
}

/// Aliases can make a small file stand for an endless tree, so every visit is paid for from `budget`.
void flatten(const YAML::Node& node, const std::string& name, int depth, int& budget, Values& values)
{
    if (--budget < 0 || depth > 8)
        return;
    if (node.IsScalar() || node.IsNull()) {
        values.push_back({name, node.IsNull() ? Scalar() : scalarOf(node.Scalar().substr(0, 1000))});
        return;
    }
    std::size_t index = 0;
    for (auto item = node.begin(); item != node.end() && budget > 0; ++item) {
        const std::string key =
            node.IsMap() ? item->first.as<std::string>("?").substr(0, 200) : std::to_string(index++);
        flatten(node.IsMap() ? item->second : YAML::Node(*item), joinName(name, key), depth + 1, budget, values);
    }
}

Values readFileOfValues(FileSystem& fs, const Path& file, const Task& task)
{
    if (statTarget(fs, file).value_or(FileInfo()).size > maxFileBytes)
        return {};
    if (!isOneOf(file.extension().native(), {".yaml", ".yml"})) {
        auto contents = openFile(fs, file, task);
        return contents ? std::move(contents->values) : Values();
    }
    Values values;
    try {
        int budget = 4 * maxParameters;
        if (const YAML::Node root = YAML::Load(readTextFile(fs, file, maxFileBytes).value_or("")); root.IsMap())
            flatten(root, {}, 0, budget, values);
    } catch (const YAML::Exception&) {
        values.clear();
    }
    return values;
}

Values fromMlflow(FolderTree& tree, const Path& run)
{
    Values values;
    if (!tree.find(run, "params") || !tree.find(run, "meta.yaml"))
        return values;
    for (const TreeEntry& file : tree.filesUnder(run / "params")) {
        if (const auto text = readTextFile(tree.fs(), file.path, 4 * KiB))
            values.push_back({relativePath(file.path, run / "params"), scalarOf(trimmed(*text))});
    }
    return values;
}

/// It wraps each setting in a `value`, beside its own bookkeeping.
Values fromWandb(FolderTree& tree, const Path& run, const Task& task)
{
    Values values;
    for (const DirEntry& attempt : tree.find(run, "wandb") ? tree.list(run / "wandb") : std::vector<DirEntry>()) {
        if (attempt.info.type == FileType::Folder && contains(attempt.name, "run-"))
            values = readFileOfValues(tree.fs(), run / "wandb" / attempt.name / "files/config.yaml", task);
    }
    std::erase_if(values, [](const StoredValue& v) { return v.name.starts_with('_') || !contains(v.name, "/value"); });
    for (StoredValue& value : values)
        value.name.erase(value.name.find("/value"), 6);
    return values;
}

/// MLflow's store keeps every setting as text.
Values typed(Values values)
{
    for (StoredValue& stored : values) {
        if (const auto* text = std::get_if<std::string>(&stored.value))
            stored.value = scalarOf(text->substr(0, 1000));
    }
    return values;
}

Values firstFound(FolderTree& tree, const Run& run, const Values& logged, const Task& task)
{
    for (const std::string_view name : {"params.json", "hparams.yaml", "hparams.json", "args.yaml", "args.json",
                                        "config.yaml", "config.yml", ".hydra"}) {
        const Path file = run.path / (name == ".hydra" ? ".hydra/config.yaml" : name);
        if (Values values = tree.find(run.path, name) ? readFileOfValues(tree.fs(), file, task) : Values();
            !values.empty())
            return values;
    }
    for (Values values : {fromMlflow(tree, run.path), fromWandb(tree, run.path, task), typed(logged)}) {
        if (!values.empty())
            return values;
    }
    const Checkpoint* latest = run.find(run.latest);
    for (const std::string_view name : {"training_args.bin", "config.json"}) {
        if (tree.find(run.path, name))
            return readFileOfValues(tree.fs(), run.path / name, task);
        if (latest && latest->isFolder && latest->hasFile(name))
            return readFileOfValues(tree.fs(), latest->path / name, task);
    }
    return {};
}

/// PEFT keeps the settings of a LoRA with each save, and apart from the trainer's.
Values ofAdapter(FolderTree& tree, const Run& run, const Task& task)
{
    constexpr std::string_view name = "adapter_config.json";
    const Checkpoint* latest = run.find(run.latest);
    const bool isInSave = latest && latest->isFolder && latest->hasFile(name);
    if (!isInSave && !tree.find(run.path, name))
        return {};
    Values values = readFileOfValues(tree.fs(), (isInSave ? latest->path : run.path) / name, task);
    // PEFT writes a set in any order, which would make runs seem to differ.
    constexpr std::string_view modulesPrefix = "target_modules/";
    std::set<std::string> modules;
    for (const StoredValue& value : values) {
        if (value.name.starts_with(modulesPrefix))
            modules.insert(formatScalar(value.value));
    }
    std::erase_if(values, [&](const StoredValue& value) { return value.name.starts_with(modulesPrefix); });
    if (!modules.empty())
        values.push_back({"target_modules", join({modules.begin(), modules.end()}, ", ")});
    for (StoredValue& value : values)
        value.name.insert(0, "adapter/");
    return values;
}

} // namespace

bool isSecret(const StoredValue& value)
{
    return std::holds_alternative<std::string>(value.value)
           && hasWord(value.name, {"token", "secret", "password", "key"});
}

Values readParameters(FolderTree& tree, const Run& run, const Task& task, const Values& logged)
{
    Values values = ofAdapter(tree, run, task);
    std::ranges::move(firstFound(tree, run, logged, task), std::back_inserter(values));
    std::erase_if(values, isSecret);
    values.resize(std::min(values.size(), maxParameters));
    return values;
}

} // namespace cairn
