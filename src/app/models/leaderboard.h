// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/rowsmodel.h"
#include "app/models/sweepaxes.h"

namespace cairn::app {

/// The runs of a folder, as the service ranks them, and summed up. It is made on a worker.
struct Leaderboard {
    Rows rows; ///< those that pass the filter, best first; a row's key is its run's path
    int trendColumn = 0;
    std::vector<std::string> columns;    ///< the keys of those that the user can choose, and that are chosen
    std::vector<std::string> parameters; ///< that the rows have, those that differ first
    std::vector<std::string> metrics;
    SweepAxes axes;
    QString unknownName; ///< in the filter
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

/// How SweepChoices names a column: "parameter:lr", "best:val_loss".
std::string columnKey(std::optional<Statistic> statistic, const std::string& name);

/// What the window knows of a folder, for use on a worker.
struct FolderSnapshot {
    Path folder;
    RunSummaries runs;
    std::map<Path, HealthCounts> health;
    QString filter;
    SweepChoices choices;
};

FolderSnapshot snapshotOf(const Session& session);
Ranking rankingOf(Client& client, const FolderSnapshot& snapshot, Task& task);
/// Those that pass the filter, best first.
RunList rankedRuns(const FolderSnapshot& snapshot, const Ranking& ranking);

Leaderboard makeLeaderboard(const FolderSnapshot& snapshot, const Ranking& ranking);

/// The health of several checkpoints in a word or two.
Badge describeHealth(HealthCounts counts);

} // namespace cairn::app
