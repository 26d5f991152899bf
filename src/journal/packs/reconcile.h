// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/state/packledger.h"

namespace cairn {

struct EarlierLedger {
    const PackLedger& ledger;
    bool isOwn = false; ///< this process wrote it, and so has seen its change to the end
};

/// Enters a pack in the `current` ledger, given the references that are found now. Returns whether one that is not
/// found may still exist. A reference counts as gone for good only if a change set out to remove it.
bool reconcile(FileSystem& fs, const Path& pack, const std::vector<TreeEntry>& found, const EarlierLedger& earlier,
               PackLedger& current);

/// With the links to its folder followed.
Path realPlaceOf(FileSystem& fs, const Path& file);

/// Whether `path`, which need not exist, stays in `folder` when the links on the way to it are followed.
bool liesInside(FileSystem& fs, const Path& path, const Path& folder);

} // namespace cairn
