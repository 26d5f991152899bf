// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/linkedlogs.h"

#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "metrics/logs.h"

#include <algorithm>

namespace cairn {
namespace {

const Words logFolderNames{"logs",           "log",   "runs",     "tb", "tb_logs", "tensorboard", "tensorboard_logs",
                           "lightning_logs", "wandb", "summaries"};

/// The logs nearest the top, since those further down repeat them. None if the folder has checkpoints of its own.
std::vector<Path> logsBeneath(FolderTree& tree, const Path& folder, int depth)
{
    const auto isContainer = [](const DirEntry& entry) {
        return entry.info.type == FileType::Folder && isCheckpointContainer(entry.name);
    };
    if (findHolding(tree, folder) || std::ranges::any_of(tree.list(folder), isContainer))
        return {};
    std::vector<Path> logs = tree.logsIn(folder);
    if (!logs.empty() || depth == 0)
        return logs;
    for (const DirEntry& entry : tree.list(folder)) {
        if (isWorthEntering(entry))
            std::ranges::move(logsBeneath(tree, folder / entry.name, depth - 1), std::back_inserter(logs));
    }
    return logs;
}

std::vector<Path> logsUnderName(FolderTree& tree, const Path& container, const std::string& name)
{
    if (tree.find(container, name))
        return logsBeneath(tree, container / name, 1);
    std::vector<Path> logs;
    for (std::size_t i = 0; nameOf(container) == "wandb" && i < tree.list(container).size(); ++i) {
        if (const DirEntry& entry = tree.list(container)[i]; isWorthEntering(entry) && entry.name.ends_with('-' + name))
            std::ranges::copy(tree.logsIn(container / entry.name), std::back_inserter(logs));
    }
    return logs;
}

bool hasOtherRun(FolderTree& tree, const Path& run)
{
    const Path parent = run.parent_path();
    return std::ranges::any_of(tree.list(parent), [&](const DirEntry& entry) {
        const Path folder = parent / entry.name;
        if (!isWorthEntering(entry) || folder == run)
            return false;
        const auto isContainer = [](const DirEntry& inner) { return isCheckpointContainer(inner.name); };
        return findHolding(tree, folder) || std::ranges::any_of(tree.list(folder), isContainer);
    });
}

bool hasNamedLog(FolderTree& tree, const Path& folder)
{
    return std::ranges::any_of(tree.list(folder), [&](const DirEntry& entry) {
        return entry.info.type == FileType::File && isNamedAsLog(entry.name);
    });
}

void addOutput(FolderTree& tree, const Path& folder, const std::vector<LinePattern>& patterns, std::vector<Path>& files)
{
    constexpr std::size_t mostOpened = 64;
    const auto [known, isNew] = tree.outputs.try_emplace({folder.native(), patterns.data()});
    std::size_t opened = 0;
    const std::vector<DirEntry>& entries = tree.list(folder);
    for (auto entry = entries.rbegin(); isNew && entry != entries.rend() && opened < mostOpened;
         ++entry) { // the latest jobs
        if (entry->info.type == FileType::Folder || !isNamedAsOutput(entry->name))
            continue;
        ++opened;
        if (printsMetrics(tree.fs(), folder / entry->name, patterns))
            known->second.push_back(folder / entry->name);
    }
    files.insert(files.end(), known->second.rbegin(), known->second.rend());
}

} // namespace

std::vector<Path> outputIn(FolderTree& tree, const Path& folder, const std::vector<LinePattern>& patterns)
{
    std::vector<Path> files;
    addOutput(tree, folder, patterns, files);
    for (const std::string_view name : {"logs", "log", "slurm", "slurm_logs"}) {
        if (files.empty() && tree.find(folder, name))
            addOutput(tree, folder / name, patterns, files);
    }
    // A job's own log and its captured output repeat each other, and would be taken for two experiments.
    const auto sizeOf = [&](const Path& file) { return tree.find(file.parent_path(), nameOf(file))->info.size; };
    const auto standing = [&](const Path& file) { return std::pair(file.extension() != ".err", sizeOf(file)); };
    const auto isOfAnExperiment = [](const Path& file) { return hasWord(nameOf(file), {"fold", "seed", "trial"}); };
    if (files.empty() || std::ranges::any_of(files, isOfAnExperiment))
        return files;
    const std::vector<std::string> family = wordsOf(nameOf(std::ranges::max(files, {}, standing)));
    std::erase_if(files, [&](const Path& file) {
        const bool isOfOnePhase = isValidationMetric(nameOf(file)) || hasWord(nameOf(file), {"train", "test"});
        return wordsOf(nameOf(file)) != family
               && !(isOfOnePhase && file.extension() != ".out" && file.extension() != ".err");
    });
    return files;
}

std::vector<Path> outputOfRun(FolderTree& tree, const Path& run, const std::vector<LinePattern>& patterns)
{
    std::vector<Path> files = outputIn(tree, run, patterns);
    if (!files.empty())
        return files;
    const Path parent = run.parent_path();
    for (const std::string_view extension : {".log", ".out", ".txt"}) {
        for (const Path& folder : {parent, parent / "logs"}) {
            const std::string name = nameOf(run).append(extension);
            const bool isThere = (folder == parent || tree.find(parent, "logs")) && tree.find(folder, name);
            if (isThere && printsMetrics(tree.fs(), folder / name, patterns))
                return {folder / name};
        }
    }
    if (mayHoldOutput(nameOf(run)))
        files = outputIn(tree, parent, patterns);
    return !files.empty() && hasOtherRun(tree, run) ? std::vector<Path>() : files;
}

std::vector<Path> logsElsewhere(FolderTree& tree, const Path& run)
{
    constexpr int levels = 3;
    const Path named = isCheckpointContainer(nameOf(run)) ? run.parent_path() : run;
    Path above = named;
    for (int level = 0; level < levels && above.has_relative_path(); ++level) {
        above = above.parent_path();
        for (const std::string_view name : logFolderNames) {
            const Path container = above / name;
            if (!tree.find(above, name) || isWithin(run, container))
                continue;
            if (std::vector<Path> logs = logsUnderName(tree, container, nameOf(named)); !logs.empty())
                return logs;
        }
    }
    for (const std::string_view name : logFolderNames) {
        const Path container = run.parent_path() / name;
        const bool isOneLog = container != run && tree.find(run.parent_path(), name) && !tree.logsIn(container).empty();
        if (isOneLog && !hasOtherRun(tree, run))
            return tree.logsIn(container);
    }
    return {};
}

bool showsTraining(FolderTree& tree, const Path& folder)
{
    return hasNamedLog(tree, folder) || std::ranges::any_of(tree.list(folder), [&](const DirEntry& entry) {
               const bool isForLogs = isLogContainer(entry.name) || isOneOf(entry.name, {"train", "validation"});
               return entry.info.type == FileType::Folder && isForLogs && hasNamedLog(tree, folder / entry.name);
           });
}

} // namespace cairn
