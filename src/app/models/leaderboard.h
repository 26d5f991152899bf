// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/rowsmodel.h"
#include "app/session.h"

namespace cairn::app {

/// The runs of a folder, as the service ranks them, and summed up. It is made on a worker.
struct Leaderboard {
    static constexpr int trendColumn = 5;
    static constexpr int firstParameterColumn = 9;

    Rows rows; ///< those that pass the filter, best first; a row's key is its run's path
    std::size_t runs = 0;
    std::size_t checkpoints = 0;
    std::uint64_t bytes = 0;
    Savings savings;
    HealthCounts health;
    Path firstTroubled; ///< the first run with the gravest trouble
    std::optional<Standing> leader;
    std::size_t rivals = 0; ///< the runs that it has beaten, and itself
    std::string whyLeader;
};

/// Each word of `filter` must be in the run's path, layout, health or `name=value` parameters.
Leaderboard makeLeaderboard(const Path& folder, const RunSummaries& runs, const Ranking& ranking,
                            const std::map<Path, HealthCounts>& health, const QString& filter);

/// The health of several checkpoints in a word or two.
Badge describeHealth(HealthCounts counts);

} // namespace cairn::app
