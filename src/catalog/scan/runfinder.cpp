// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/runfinder.h"

#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/inference/parts.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/linkedlogs.h"
#include "catalog/scan/links.h"
#include "catalog/scan/tracking.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/runstate.h"
#include "metrics/logs.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr int maxClimb = 4;

bool isLink(FolderTree& tree, const Path& path)
{
    const DirEntry* entry = tree.find(path.parent_path(), nameOf(path));
    return entry && entry->info.type == FileType::Link;
}

void addLogs(FolderTree& tree, const Path& folder, int depth, std::vector<Path>& logs)
{
    // `runs/a/` with checkpoints of its own is another run.
    if (findHolding(tree, folder) || std::ranges::any_of(tree.list(folder), [](const DirEntry& entry) {
            return entry.info.type == FileType::Folder && isCheckpointContainer(entry.name);
        }))
        return;
    std::ranges::copy(tree.logsIn(folder), std::back_inserter(logs));
    for (const DirEntry& entry : tree.list(folder)) {
        if (depth > 0 && isWorthEntering(entry))
            addLogs(tree, folder / entry.name, depth - 1, logs);
    }
}

/// `events.out.tfevents.<time>.<host>.<process>.<count>` gives the host and the process; empty for another name.
std::string writerOf(const std::string& name)
{
    constexpr std::string_view start = "events.out.tfevents.";
    const std::size_t host = name.starts_with(start) ? name.find('.', start.size()) : std::string::npos;
    return host == std::string::npos || name.rfind('.') == host ? "" : name.substr(host, name.rfind('.') - host);
}

/// TensorBoard's writer makes a folder for each curve of a group, and for a summary of the settings.
void addFoldersOfSameWriter(FolderTree& tree, const Path& folder, std::vector<Path>& logs)
{
    std::set<std::string> writers;
    for (const Path& log : tree.logsIn(folder))
        writers.insert(writerOf(nameOf(log)));
    writers.erase("");
    for (std::size_t i = 0; !writers.empty() && i < tree.list(folder).size(); ++i) {
        const DirEntry& entry = tree.list(folder)[i];
        if (!isWorthEntering(entry) || isLogContainer(entry.name) || !containsAny(entry.name, {"_", "."}))
            continue;
        const std::vector<DirEntry>& inner = tree.list(folder / entry.name);
        const auto isOfWriter = [&](const DirEntry& file) { return writers.contains(writerOf(file.name)); };
        if (std::ranges::all_of(inner, isOfWriter))
            std::ranges::copy(tree.logsIn(folder / entry.name), std::back_inserter(logs));
    }
}

/// Stable-Baselines3's evaluations may have a folder to themselves, beside that of the saves.
bool holdsOnlyEvaluations(FolderTree& tree, const Path& parent, const std::string& name)
{
    if (!hasWord(name, {"eval", "evals", "evaluation", "results", "best"})
        || !tree.find(parent / name, "evaluations.npz"))
        return false;
    const auto isOfEvaluating = [](const DirEntry& entry) {
        return entry.name == "evaluations.npz" || entry.name.starts_with("best_");
    };
    return std::ranges::all_of(tree.list(parent / name), isOfEvaluating);
}

/// With no log to go by, `hparams.yaml`, printed output or a `best.pt` beside `checkpoints/` shows where the run is.
bool showsARun(FolderTree& tree, const Path& folder)
{
    if (tree.find(folder, "hparams.yaml") || tree.find(folder, "mlflow.db") || !outputIn(tree, folder).empty())
        return true;
    if (const auto holding = findHolding(tree, folder))
        return std::ranges::none_of(holding->checkpoints, &Checkpoint::isOriginal);
    return std::ranges::any_of(tree.list(folder), [](const DirEntry& entry) {
        return entry.info.type == FileType::Link && copyKindOf(entry.name) && !isCheckpointContainer(entry.name);
    });
}

/// Several such folders under one log are the runs of a sweep, and the log is its summary.
bool isOnlyHoldingBesideLog(FolderTree& tree, const Path& folder)
{
    const Path parent = folder.parent_path();
    return parent != folder && !tree.logsIn(parent).empty()
           && std::ranges::none_of(tree.list(parent), [&](const DirEntry& entry) {
                  return isWorthEntering(entry) && parent / entry.name != folder && entry.name != keptFolderName
                         && !tree.find(parent / entry.name, bestModelInfoName)
                         && findHolding(tree, parent / entry.name);
              });
}

/// Whether a run keeps its checkpoints in a folder of this name, rather than being that folder.
bool liesWithinARun(FolderTree& tree, const Path& folder)
{
    const Path parent = folder.parent_path();
    return isCheckpointContainer(nameOf(folder))
           || (nameOf(parent) == "artifacts"
               && (tree.find(parent.parent_path(), "meta.yaml") || isTrackedFolder(tree, parent.parent_path())));
}

/// Whether the state in `run` speaks of anything directly in `folder`. One that cannot be read may.
bool hasStateAbout(FolderTree& tree, const Path& run, const Path& folder)
{
    if (!tree.find(run, stateFolderName))
        return false;
    const auto state = readRunState(tree.fs(), run);
    const auto isThere = [&](const Path& key) { return (run / key).parent_path() == folder; };
    const auto keyIsThere = [&](const auto& entry) { return isThere(entry.first); };
    return !state || std::ranges::any_of(state->pins, isThere)
           || std::ranges::any_of(state->promotions, isThere, &Promotion::source)
           || std::ranges::any_of(state->notes, keyIsThere) || std::ranges::any_of(state->publications, keyIsThere);
}

/// The nearest folder at or above `start` that is a run by its logs, or if `heedsState` by Cairn's state in it.
Path climbToRun(FolderTree& tree, const Path& start, bool heedsState)
{
    // What lies behind a link has state of its own, since the trash must be on its disk.
    const auto hasState = [&](const Path& folder) {
        return heedsState && tree.find(folder, stateFolderName) && !isLink(tree, folder);
    };
    Path folder = start;
    for (int level = 0; level < maxClimb; ++level) {
        const Path parent = folder.parent_path();
        const bool isWithinRun = liesWithinARun(tree, folder);
        // A log that appears in `checkpoints/` does not take it out of a run that Cairn has changed.
        const bool staysWithin = isWithinRun && hasState(parent) && !logsOf(tree, parent).empty();
        // Nor does the state that it brought back from behind a link.
        if (!staysWithin && (hasState(folder) || !logsOf(tree, folder).empty()))
            return folder;
        if ((hasState(folder) && !logsOf(tree, folder).empty()) || isTrackedFolder(tree, folder))
            return folder;
        if (!isWithinRun && !(level == 0 && isOnlyHoldingBesideLog(tree, folder)))
            break;
        folder = parent;
    }
    const bool liesInParent = isCheckpointContainer(nameOf(start)) && showsARun(tree, start.parent_path());
    return liesInParent ? start.parent_path() : start;
}

} // namespace

Path runOf(FolderTree& tree, const Holding& holding)
{
    if (holding.isReadStrictly)
        return holding.folder.parent_path();
    const bool hasHost = tree.find(holding.folder.parent_path(), stateFolderName) != nullptr;
    if (holding.layout->keepsOwnLog() || (hasHost && isLodger(tree.fs(), holding.folder)))
        return holding.folder;
    // Whatever has appeared around them since, checkpoints stay in the run that has their pins.
    Path folder = holding.folder;
    for (int level = 0; level < maxClimb && folder.has_relative_path(); ++level) {
        if (level > 0 && !liesWithinARun(tree, folder))
            break;
        folder = folder.parent_path();
        if (hasStateAbout(tree, folder, holding.folder))
            return folder;
    }
    if (!holding.run.empty())
        return holding.run;
    return climbToRun(tree, hasSisterFolder(tree, holding.folder) ? holding.folder.parent_path() : holding.folder,
                      true);
}

std::optional<Mount> mountAt(FolderTree& tree, const Path& link)
{
    const Path parent = link.parent_path();
    if (!mayHoldOutput(nameOf(link)))
        return std::nullopt;
    const auto target = linkedFolder(tree.fs(), link);
    if (!target || tree.fs().resolve(parent) != parent || isWithin(parent, *target))
        return std::nullopt;
    const auto holding = findHolding(tree, link);
    const Path run = holding ? runOf(tree, *holding) : link;
    if (run == link)
        return std::nullopt;
    const auto far = findHolding(tree, *target);
    const Path farRun = far ? runOf(tree, *far) : *target;
    if (farRun == run || !logsOf(tree, farRun).empty())
        return std::nullopt;
    return Mount{link, *target, holding->isReadStrictly ? target->parent_path() : *target};
}

std::vector<Path> logsOfRun(FolderTree& tree, const Path& run, const Layout& layout)
{
    std::vector<Path> logs = logsOf(tree, run);
    // Cairn may have made its state here before the log above was begun.
    if (logs.empty() && !layout.keepsOwnLog() && tree.find(run, stateFolderName))
        return logsOf(tree, climbToRun(tree, run, false));
    return logs;
}

Surroundings surroundingsOf(FolderTree& tree, const Path& folder)
{
    const auto holding = findHolding(tree, folder);
    if (!holding)
        return {folder, folder};
    const Path run = runOf(tree, *holding);
    return {run, holding->layout->homeOf(run), true};
}

std::vector<Path> logsOf(FolderTree& tree, const Path& folder)
{
    std::vector<Path> logs = tree.logsIn(folder);
    for (const DirEntry& entry : tree.list(folder)) {
        const bool mayBeFolder = entry.info.type == FileType::Folder || entry.info.type == FileType::Link;
        if (mayBeFolder
            && (isLogContainer(entry.name) || (entry.name == "csv" && tree.find(folder / entry.name, "version_0"))))
            addLogs(tree, folder / entry.name, 2, logs);
        else if (entry.info.type == FileType::Folder && isOneOf(entry.name, {"train", "validation", "val", "eval"}))
            std::ranges::copy_if(tree.logsIn(folder / entry.name), std::back_inserter(logs),
                                 isNamedByTool); // all else there is data
        else if (entry.info.type == FileType::Folder && holdsOnlyEvaluations(tree, folder, entry.name))
            logs.push_back(folder / entry.name / "evaluations.npz");
    }
    addFoldersOfSameWriter(tree, folder, logs);
    return logs;
}

Path runAround(FolderTree& tree, const Path& path)
{
    // The outermost owner wins: a checkpoint may hold folders that look like checkpoints themselves.
    std::optional<Holding> owner;
    Path folder = path;
    for (int level = 0; level < maxClimb && folder.has_relative_path(); ++level) {
        if (nameOf(folder) == keptFolderName)
            return folder.parent_path();
        folder = folder.parent_path();
        // The first look spares listing every neighbour of every folder above.
        if (const auto near = findHolding(tree, folder, path); !near || !near->owns(path))
            continue;
        if (auto holding = findHolding(tree, folder); holding && holding->owns(path))
            owner = std::move(holding);
    }
    if (!owner)
        owner = findHolding(tree, path);
    return owner ? runOf(tree, *owner) : path;
}

} // namespace cairn
