// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "policy/retention.h"

namespace cairn {

/// Tells what giving up checkpoints frees, which hard links and shared packs make less than their sizes.
class SpaceMeter {
public:
    virtual ~SpaceMeter() = default;

    /// So far.
    virtual std::uint64_t freed() const = 0;
    virtual std::uint64_t gainFrom(const Checkpoint& checkpoint) const = 0;
    virtual void giveUp(const Checkpoint& checkpoint) = 0;
    /// How many saves on either side of it may then free another amount than before.
    virtual std::size_t reachOf(const Checkpoint& checkpoint) const = 0;
};

/// Whether only a budget stands between it and removal.
bool isForTheBudget(const Judgement& judgement);

/// Of the checkpoints that no rule keeps, spares all that need not go for what is freed to reach `target` bytes.
///
/// The least valuable goes first: the one that leaves the smallest gap in its run for each byte that it frees, where a
/// good score counts for up to twice a bad one, and no score for the middle. The meter holds what goes anyway, and
/// receives the rest.
void fitBudget(std::vector<RunJudgement>& runs, std::uint64_t target, SpaceMeter& meter);

} // namespace cairn
