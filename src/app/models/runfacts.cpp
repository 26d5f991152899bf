// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/runfacts.h"

#include "app/strings.h"

#include <algorithm>
#include <cmath>

namespace cairn::app {

const Scalar* parameterOf(const Run& run, std::string_view name)
{
    const auto found = std::ranges::find(run.parameters, name, &StoredValue::name);
    return found == run.parameters.end() ? nullptr : &found->value;
}

std::optional<double> asNumber(const Scalar& value)
{
    if (const auto* whole = std::get_if<std::int64_t>(&value))
        return double(*whole);
    const auto* number = std::get_if<double>(&value);
    return number && std::isfinite(*number) ? std::optional(*number) : std::nullopt;
}

QString shownValue(const Scalar* value)
{
    if (!value)
        return "–";
    const auto* number = std::get_if<double>(value);
    return shown(number ? formatNumber(*number) : formatScalar(*value));
}

std::vector<std::string> differingParameters(const RunList& runs)
{
    struct Tally {
        const Scalar* first;
        std::size_t runs = 0;
        bool differs = false;
    };
    std::map<std::string_view, Tally> tallies;
    for (const auto& run : runs) {
        for (const StoredValue& parameter : run->parameters) {
            Tally& tally = tallies.try_emplace(parameter.name, Tally{&parameter.value}).first->second;
            ++tally.runs;
            const bool isSameNumber = asNumber(parameter.value) && asNumber(parameter.value) == asNumber(*tally.first);
            tally.differs = tally.differs || (!isSameNumber && *tally.first != parameter.value);
        }
    }
    std::vector<std::string> names;
    for (const auto& [name, tally] : tallies) {
        const bool isAPlace = hasWord(name, {"dir", "path", "id", "project"}) && !hasWord(name, {"model"});
        if (tally.differs && !isAPlace && !isOneOf(name, {"name", "run_name"}))
            names.emplace_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return tallies.at(name).runs; });
    return names;
}

bool namesSeed(const std::string& parameter)
{
    return hasWord(parameter, {"seed"});
}

std::vector<const Scalar*> distinctValues(const RunList& runs, std::string_view parameter)
{
    std::map<std::pair<double, QString>, const Scalar*> ordered;
    for (const auto& run : runs) {
        if (const Scalar* value = parameterOf(*run, parameter))
            ordered.emplace(std::pair(asNumber(*value).value_or(HUGE_VAL), shownValue(value)), value);
    }
    std::vector<const Scalar*> values;
    values.reserve(ordered.size());
    for (const auto& [key, value] : ordered)
        values.push_back(value);
    return values;
}

std::map<Path, QString> shortNamesOf(const RunSummaries& runs)
{
    const auto placeOf = [](const RunSummary& run) { return run.shownPath.empty() ? run.path : run.shownPath; };
    Path common = runs.empty() ? Path() : placeOf(*runs.begin()->second).parent_path();
    for (const auto& [path, run] : runs) {
        while (common.has_relative_path() && !isWithin(placeOf(*run).parent_path(), common))
            common = common.parent_path();
    }
    std::map<Path, QString> names;
    for (const auto& [path, run] : runs)
        names.emplace_hint(names.end(), path, shownRun(relativePath(placeOf(*run), common).native()));
    return names;
}

std::optional<double> statisticOf(const Run& run, const std::string& metric, Statistic statistic)
{
    const auto curve = run.curves.find(metric);
    if (curve == run.curves.end())
        return std::nullopt;
    if (statistic == Statistic::Last)
        return curve->second.last;
    std::optional<Direction> direction = statistic == Statistic::Min ? Direction::Min : Direction::Max;
    if (statistic == Statistic::Best)
        direction = run.directions.contains(metric) ? run.directions.at(metric) : guessDirection(metric);
    if (statistic == Statistic::Best && run.metric && run.metric->name == metric)
        direction = run.metric->direction;
    if (!direction)
        return std::nullopt;
    return direction == Direction::Min ? curve->second.min : curve->second.max;
}

} // namespace cairn::app
