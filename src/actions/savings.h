// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"

namespace cairn {

// Estimates from a scan alone. They validate nothing, so a plan may keep more.

/// The newest checkpoints that the suggested prune keeps.
inline constexpr std::size_t suggestedKeepLast = 2;

enum class Fate { Protected, Reclaimable, Damaged };

/// What the suggested prune would make of each of the run's checkpoints, in their order.
std::vector<Fate> likelyFates(const Run& run);

/// Bytes that could be freed. Pruning, stripping and compressing are alternatives for the same checkpoints.
struct Savings {
    std::uint64_t leftovers = 0;
    std::uint64_t prune = 0;
    std::uint64_t strip = 0; ///< of single files, known only after a deep scan
    std::uint64_t compress = 0;
    std::uint64_t trash = 0;

    std::uint64_t reclaimable() const { return leftovers + prune + trash; }
    Savings& operator+=(const Savings& other);
};

/// Touches no file, and so leaves `compress` at 0.
Savings savingsOf(const Run& run);

/// What gzip would save, judged by samples of one checkpoint.
Result<std::uint64_t> estimateCompression(FileSystem& fs, const Run& run);

} // namespace cairn
