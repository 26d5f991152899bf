// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/runfacts.h"

namespace cairn::app {

/// A parameter or the score, laid along a line from 0 to 1.
struct SweepAxis {
    QString name;
    std::vector<std::optional<double>> places; ///< for each run
    std::map<double, QString> ticks;
};

/// Parameters against the score, for the runs that have one.
struct SweepAxes {
    std::vector<Path> runs; ///< best first
    QStringList labels;
    std::vector<SweepAxis> parameters;
    SweepAxis score;
};

/// Numbers that span powers of ten get a logarithmic axis.
SweepAxis numberAxis(QString name, const std::vector<std::optional<double>>& numbers);
/// Values that are not all numbers are spread evenly.
SweepAxis parameterAxis(const RunList& runs, const std::string& parameter);

} // namespace cairn::app
