// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/runfinder.h"

#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "catalog/names.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr int maxClimb = 4;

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

/// With no log to go by, a `best.pt` beside `checkpoints/` shows where the run is.
bool holdsOnlyCopies(FolderTree& tree, const Path& folder)
{
    if (const auto holding = findHolding(tree, folder))
        return std::ranges::none_of(holding->checkpoints, &Checkpoint::isOriginal);
    return std::ranges::any_of(tree.list(folder), [](const DirEntry& entry) {
        return entry.info.type == FileType::Link && copyKindOf(entry.name);
    });
}

/// Several such folders under one log are the runs of a sweep, and the log is its summary.
bool isOnlyHoldingBesideLog(FolderTree& tree, const Path& folder)
{
    const Path parent = folder.parent_path();
    return parent != folder && !tree.logsIn(parent).empty()
           && std::ranges::none_of(tree.list(parent), [&](const DirEntry& entry) {
                  return isWorthEntering(entry) && parent / entry.name != folder && entry.name != keptFolderName
                         && findHolding(tree, parent / entry.name);
              });
}

} // namespace

Path runOf(FolderTree& tree, const Holding& holding)
{
    if (holding.layout->keepsOwnLog())
        return holding.folder;
    // A folder in which Cairn keeps state stays the run, even if a log appears above it later.
    Path folder = holding.folder;
    for (int level = 0; level < maxClimb; ++level) {
        if (!logsOf(tree, folder).empty() || tree.find(folder, stateFolderName))
            return folder;
        const bool isArtifact =
            nameOf(folder.parent_path()) == "artifacts" && tree.find(folder.parent_path().parent_path(), "meta.yaml");
        if (!isCheckpointContainer(nameOf(folder)) && !isArtifact
            && !(level == 0 && isOnlyHoldingBesideLog(tree, folder)))
            break;
        folder = folder.parent_path();
    }
    const Path parent = holding.folder.parent_path();
    return isCheckpointContainer(nameOf(holding.folder)) && holdsOnlyCopies(tree, parent) ? parent : holding.folder;
}

std::vector<Path> logsOf(FolderTree& tree, const Path& folder)
{
    std::vector<Path> logs = tree.logsIn(folder);
    for (const DirEntry& entry : tree.list(folder)) {
        if (entry.info.type == FileType::Folder && isLogContainer(entry.name))
            addLogs(tree, folder / entry.name, 2, logs);
        else if (entry.info.type == FileType::Folder && isOneOf(entry.name, {"train", "validation", "val", "eval"}))
            std::ranges::copy_if(tree.logsIn(folder / entry.name), std::back_inserter(logs), [](const Path& log) {
                return contains(nameOf(log), ".tfevents.");
            }); // all else there is data
    }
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
