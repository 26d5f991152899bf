// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "codec/pack/container.h"

#include <set>

namespace cairn {

/// Where the references to the packs of one store were last seen. It tells a reference that Cairn removed from one
/// that is merely not there. docs/state.md describes the file.
struct PackLedger {
    /// A pack that is listed with no reference has been given up. One that is not listed has not.
    std::map<pack::Id, std::set<Path>> references;
    /// Among those, the ones that were not there at the last look.
    std::map<pack::Id, std::set<Path>> absent;

    // While a change is under way, so that the next can tell what an interrupted one did.
    std::set<Path> deleting;   ///< the references that it deletes
    std::set<Path> converting; ///< the plain files that it packs or restores

    bool operator==(const PackLedger&) const = default;
    bool hasGivenUp(const pack::Id& id) const;
    bool wasAbsent(const pack::Id& id, const Path& reference) const;
};

/// These take the folder that has the store in its `.cairn/`. With no file, the ledger is empty.
Path ledgerFile(const Path& keeper);
/// Where the user's state folder has what a deletion could not note on a full disk. Empty if there is no such folder.
Path spareLedgerFile(const Path& keeper);
Result<PackLedger> readPackLedger(FileSystem& fs, const Path& keeper);
std::string ledgerText(const PackLedger& ledger, const Path& keeper);

bool isPackName(const std::string& name);

using References = std::map<pack::Id, std::vector<TreeEntry>>;

/// The references beneath `home` under any name, also behind the links to its folders of checkpoints.
Result<References> referencesBeneath(FileSystem& fs, const Path& home);
/// Adds those that are still where the ledger saw them.
Result<> addListedReferences(FileSystem& fs, const PackLedger& ledger, References& references);

/// Those of `packs`, which are in the store of `keeper`, that have no reference and have not been given up.
std::vector<Orphan> orphansAmong(FileSystem& fs, const Path& keeper, const Path& home,
                                 const std::vector<TreeEntry>& packs);

} // namespace cairn
