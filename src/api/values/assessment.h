// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"

namespace cairn {

/// What the suggested prune would make of a checkpoint.
enum class Fate { Protected, Reclaimable, Damaged };

/// Bytes that could be freed. Pruning, stripping and compressing are alternatives for the same checkpoints.
struct Savings {
    std::uint64_t leftovers = 0;
    std::uint64_t prune = 0;
    std::uint64_t strip = 0;
    std::uint64_t compress = 0;
    std::uint64_t trash = 0;
    std::uint64_t shrink = 0;
    std::uint64_t finished = 0; ///< by stripping every checkpoint of the finished runs

    std::uint64_t duplicates = 0;     ///< by sharing their blocks where that can be, and otherwise by removing copies
    std::uint64_t duplicateFiles = 0; ///< how many files are copies of another, whether or not they can go

    std::uint64_t reclaimable() const { return leftovers + prune + trash; }
    Savings& operator+=(const Savings& other);

    CAIRN_FIELDS(leftovers, prune, strip, compress, trash, shrink, finished, duplicates, duplicateFiles)
};

/// What the service makes of a run without reading its tensors. It takes what has not been validated to be sound, so a
/// plan may keep more.
struct Assessment {
    std::vector<Fate> fates;             ///< in the order of the checkpoints
    Savings savings;                     ///< only what reclaimable() adds up; the rest takes a SavingsRequest
    Timestamp liveUntil = 0;             ///< until when it counts as training
    std::vector<Validation> validations; ///< the remembered ones, of checkpoints that have not changed since

    CAIRN_FIELDS(fates, savings, liveUntil, validations)
};

/// A run's place among others.
struct Standing {
    Path run;
    std::optional<RankingMetric> metric; ///< the one that it is ranked by here
    Path best;                           ///< empty if no checkpoint has a score
    std::optional<double> score;
    std::optional<std::int64_t> step;
    bool isPromoted = false;

    CAIRN_FIELDS(run, metric, best, score, step, isPromoted)
};

/// Runs compare only within one metric, so those that have the commonest come first, and each group is best first.
struct Ranking {
    std::vector<Standing> standings;
    std::size_t rivals = 0; ///< how many have a score by the first metric; with none, there is no winner
    std::string why;        ///< the first is the winner

    CAIRN_FIELDS(standings, rivals, why)
};

struct ModelStatistics {
    std::size_t checkpoints = 0;
    double sizeMb = 0; ///< in units of 2^20 bytes, as registries count
    std::string metric;
    std::optional<double> bestValue;
    std::string best; ///< an id: the name without its extension
    std::string latest;

    CAIRN_FIELDS(checkpoints, sizeMb, metric, bestValue, best, latest)
};

} // namespace cairn
