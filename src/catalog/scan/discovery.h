// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/inference/fields.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

class Layout;

/// The checkpoints and debris that lie directly in one folder.
struct Holding {
    Path folder;
    const Layout* layout = nullptr; ///< the code for its trainer's records
    std::vector<Checkpoint> checkpoints;
    std::vector<Leftover> leftovers;
    bool isReadStrictly = false; ///< its trainer fails on any entry that is not a save
    const Declaration* declaration = nullptr;
    std::vector<DirEntry> unlisted; ///< what may yet prove to be part of a checkpoint

    // From its declaration.
    Path run; ///< empty if that leaves it open
    std::vector<Path> logs;
    std::vector<Path> pointers;

    bool owns(const Path& path) const;
};

/// What the names in `folder` suggest, by the conventions that most trainers share. Opens few files, if any.
/// With a `focus`, a folder whose name has no step or epoch is considered only if that lies within it.
Holding discoverByName(FolderTree& tree, const Path& folder, const Path& focus = {});

/// Gives each checkpoint the other parts of its save. With `joinsNetworks`, those may be checkpoints themselves.
void joinParts(FolderTree& tree, Holding& holding, bool joinsNetworks);
/// Whatever in a folder may be part of a save that lies elsewhere.
std::vector<Checkpoint> sparesIn(FolderTree& tree, const Path& folder);

/// A checkpoint with its files, size and time filled in, and whatever its name says.
Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind);
Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind,
                        const Numbering& numbering);
void addFiles(Checkpoint& checkpoint, std::vector<TreeEntry> files);
/// Adds a checkpoint, unless it is the compressed twin of one that is there, which then takes it in.
void addOrPairTwin(std::vector<Checkpoint>& checkpoints, Checkpoint checkpoint);
Leftover leftoverAt(FolderTree& tree, const Path& path, const FileInfo& info, std::string reason);

} // namespace cairn
