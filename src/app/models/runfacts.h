// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

namespace cairn::app {

// What tells the runs of a folder apart.

using RunList = std::vector<std::shared_ptr<const RunSummary>>;

/// Null if it has none of that name.
const Scalar* parameterOf(const Run& run, std::string_view name);
std::optional<double> asNumber(const Scalar& value);
QString shownValue(const Scalar* value);
/// Those that most runs have come first. A name or a folder differs without being a setting, and is left out.
std::vector<std::string> differingParameters(const RunList& runs);
bool namesSeed(const std::string& parameter);
/// Numbers by size, and then the rest by their text.
std::vector<const Scalar*> distinctValues(const RunList& runs, std::string_view parameter);

/// Their paths, less the folders that all of them lie in.
std::map<Path, QString> shortNamesOf(const RunSummaries& runs);

enum class Statistic { Best, Last, Min, Max };
/// Of the whole curve. Nothing if there is none, or for the best of a metric that is no measure of quality.
std::optional<double> statisticOf(const Run& run, const std::string& metric, Statistic statistic);

} // namespace cairn::app
