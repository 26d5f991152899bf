// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/foldertree.h"
#include "catalog/run.h"

namespace cairn {

class Layout;

/// The checkpoints and debris that lie directly in one folder.
struct Holding {
    Path folder;
    const Layout* layout = nullptr;
    std::vector<Checkpoint> checkpoints;
    std::vector<Leftover> leftovers;
    bool isReadStrictly = false; ///< its trainer fails on any entry that is not a save

    bool owns(const Path& path) const;
};

/// What the names in `folder` suggest, by the conventions that most trainers share. Reads no checkpoint.
/// With a `focus`, a folder whose name has no step or epoch is considered only if that lies within it.
Holding discoverByName(FolderTree& tree, const Path& folder, const Path& focus = {});

/// A checkpoint with its files, size and time filled in, and whatever its name says.
Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind);
/// Adds a checkpoint, unless it is the compressed twin of one that is there, which then takes it in.
void addOrPairTwin(std::vector<Checkpoint>& checkpoints, Checkpoint checkpoint);
Leftover leftoverAt(FolderTree& tree, const Path& path, const FileInfo& info, std::string reason);

} // namespace cairn
