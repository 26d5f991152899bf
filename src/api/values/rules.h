// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/dtype.h"
#include "api/values/run.h"

namespace cairn {

/// Whatever any rule wants is kept. With no rule that thins out, every sound checkpoint is.
struct RetentionRules {
    std::optional<std::size_t> keepLast;
    std::optional<std::size_t> keepBest;
    std::optional<std::int64_t> keepEvery; ///< steps
    MetricChoice metric;
    bool leftovers = false; ///< also remove the debris of crashes
    bool damaged = false;   ///< also remove checkpoints that are found to be damaged
    bool permanent = false;
    bool nestedRuns = true; ///< whether a folder that is a run itself also stands for the runs inside it

    std::optional<double> keepEveryEpochs;     ///< below 1, several in each epoch
    std::optional<std::int64_t> keepNewerThan; ///< seconds
    bool rolling = false;                      ///< of the rolling saves, keep only the newest

    /// With a budget, what no rule wants goes only as far as the budget needs.
    std::optional<std::uint64_t> freeBytes;
    std::optional<std::uint64_t> fitBytes;

    std::optional<std::size_t> keepRuns; ///< the other finished runs lose their checkpoints
    bool confirmsRuns = false;           ///< without it, such a plan can only be shown

    /// For a run that is training: only a settled, sound checkpoint fills a slot or makes an older one dispensable.
    bool needsSuccessor = false;

    /// What no rule keeps is stripped and packed with deltas. A budget removes it only if that is not enough.
    bool shrinks = false;
    std::optional<DType> dtype; ///< what shrinking casts the weights to
    std::string archiveTo;      ///< if set, what no rule keeps moves to this folder, or to `rclone:REMOTE:PATH`

    bool hasBudget() const { return freeBytes || fitBytes; }
    bool thinsOut() const
    {
        return keepLast || keepBest || keepEvery || keepEveryEpochs || keepNewerThan || hasBudget();
    }

    CAIRN_FIELDS(keepLast, keepBest, keepEvery, metric, leftovers, damaged, permanent, nestedRuns, keepEveryEpochs,
                 keepNewerThan, rolling, freeBytes, fitBytes, keepRuns, confirmsRuns, needsSuccessor, shrinks, dtype,
                 archiveTo)
};

/// Refuses an empty or senseless set of rules.
Result<> checkRules(const RetentionRules& rules);

/// Refuses a type that weights cannot be made smaller by.
Result<> checkNarrowing(std::optional<DType> dtype);

inline constexpr std::int64_t defaultSettleSeconds = 120;

inline constexpr std::int64_t defaultWatchSeconds = 30;

/// The newest checkpoints that the suggested prune keeps.
inline constexpr std::size_t suggestedKeepLast = 2;
/// What the window starts from, and what its figures of reclaimable space go by.
RetentionRules suggestedRules();

} // namespace cairn
