// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/discovery.h"

// All that a trainer wrote at one step is one save.

namespace cairn {

/// Makes `part` a part of `save`.
void addPart(Checkpoint& save, const Checkpoint& part);

/// Joins the series among `checkpoints` that were written together, if `joinsNetworks`, and adds to each save those of
/// `spares` that are its state or its markers. Spares are numbered entries that are no checkpoints themselves, and
/// those that belong to no save are left alone.
void joinSaves(FolderTree& tree, std::vector<Checkpoint>& checkpoints, std::vector<Checkpoint> spares,
               bool joinsNetworks);

/// Joins copies such as `best_G` and `best_D`, and `spares` such as `best_optimizer`, as the saves beside them are
/// joined.
void joinCopies(std::vector<Checkpoint>& checkpoints, const std::vector<Checkpoint>& spares);

/// Whether a folder and one beside it hold parts of the same saves, as `actor/` and `critic/` do.
bool hasSisterFolder(FolderTree& tree, const Path& folder);
/// The numbered entries in those sisters of `folder` that have no checkpoints.
std::vector<Checkpoint> sparesInSisters(FolderTree& tree, const Path& folder);

} // namespace cairn
