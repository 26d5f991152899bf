// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/plan.h"
#include "policy/retention.h"

namespace cairn {

/// What the rounds of a watch have seen of one run. A log may be caught while it is being written anew, and a round
/// that went by it alone would remove the best. docs/state.md describes the file.
class WatchMemory {
public:
    static Result<WatchMemory> read(FileSystem& fs, const Run& run);

    /// One for each log that is gone, or shorter than it has been.
    std::vector<Error> holds(FileSystem& fs) const;
    /// The checkpoints that were protected for a score which the run no longer shows, or no longer ranks by.
    KeepReasons protections(const std::optional<RankingMetric>& chosen) const;
    /// What to remember after this round; nothing if that is what the file says already.
    std::optional<Memo> after(const RunJudgement& judged) const;

private:
    struct Protected {
        const Checkpoint* checkpoint = nullptr;
        std::string metric; ///< empty for a trainer's best that has no score
        double value = 0;
    };

    explicit WatchMemory(const Run& run)
        : m_run(&run)
    {
    }

    bool stillStands(const Protected& entry, const std::optional<RankingMetric>& chosen) const;

    const Run* m_run;
    std::string m_text;
    std::map<Path, std::uint64_t> m_logSizes;
    std::vector<Protected> m_protected;
};

} // namespace cairn
