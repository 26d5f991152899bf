// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/leaderboard.h"

namespace cairn::app {

/// What gets a line in each chart, and a row in the legend: a run, or a group of them.
struct ChartSubject {
    QString label;
    std::vector<Path> runs;      ///< all that it stands for
    std::vector<Path> shownRuns; ///< those among them that are not hidden
    Ink ink;
    std::optional<double> score; ///< for a group, the mean
};

struct ChartSection {
    QString title;
    std::vector<ChartTags> charts;
};

/// Which charts there are, and whose lines they have. It is made on a worker.
struct ChartBoard {
    std::vector<ChartSubject> subjects; ///< best first
    std::vector<ChartSection> sections;
    std::vector<std::string> tags;       ///< of the runs on show
    std::vector<std::string> matches;    ///< those among them that the search finds
    std::vector<std::string> parameters; ///< that differ between the runs
    QString scoreName;
};

/// A tag must have each word of `search`, or match it as a regular expression.
ChartBoard makeChartBoard(const FolderSnapshot& snapshot, const Ranking& ranking, const QString& search);

} // namespace cairn::app
