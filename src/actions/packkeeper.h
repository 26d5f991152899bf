// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/chains.h"
#include "actions/plan.h"

namespace cairn {

/// Looks after the packs of one home during a change, for a caller that holds its lock.
/// The ledgers are written as far as the disk allows: one that is out of date only keeps more.
class PackKeeper {
public:
    /// Notes where the references are, and which of them the plan is about to remove.
    PackKeeper(FileSystem& fs, const Plan& plan, const RunChange& change);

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
