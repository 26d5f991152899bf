// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/contents/storedfacts.h"
#include "catalog/scan/assemble.h"

namespace cairn {

/// Opens the checkpoints of a run that is being assembled, as far as the depth of the scan allows.
struct Opener {
    FolderTree& tree;
    Depth depth;
    FactsCache& facts;
    const Task& task;

    bool isCheapToOpen(const Checkpoint& checkpoint) const;
    Result<std::shared_ptr<const StoredFacts>> read(const Checkpoint& checkpoint) const;
    /// Also tells the checkpoint. Names and records come first; what is stored inside fills the gaps.
    Result<std::shared_ptr<const StoredFacts>> readInto(Checkpoint& checkpoint) const;
};

/// Finds what each copy was made from, and from that the trainer's best if no record names one.
Result<> traceCopies(const Opener& opener, Run& run);

/// Adds what Cairn's own state says: pins, notes and promotions. Returns the ranking that the user chose.
Result<std::optional<RankingMetric>> applyState(const Opener& opener, Run& run);

/// Adds the scores of the user's own evaluations to the checkpoints and the curves. Returns the names of those that
/// checkpoints have, the most telling first.
Result<std::vector<std::string>> applyEvaluations(const Opener& opener, RunData& data);

} // namespace cairn
