// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/packs/chains.h"
#include "journal/step.h"

namespace cairn {

/// Looks after the packs of one home during a change, for a caller that holds its lock.
/// The ledgers are written as far as the disk allows: one that is out of date only keeps more.
class PackKeeper {
public:
    /// Notes where the references are, and which of them are about to be removed. `change` is one of `all`, which
    /// bypass the trash if they are `permanent`.
    PackKeeper(FileSystem& fs, const RunChange& change, const std::vector<RunChange>& all, bool permanent);

    /// Clears the packs whose last reference Cairn has removed, and those that the change gives up.
    Result<> finish(Task& task);

private:
    void noteIntent(const RunChange& change, bool deletes, std::set<Path>& doomed);
    Result<> write(const Path& keeper, const PackLedger& ledger);

    FileSystem& m_fs;
    const RunChange& m_change;
    Ledgers m_ledgers;
};

} // namespace cairn
