// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/sweepaxes.h"

#include "app/models/chart.h"
#include "app/strings.h"

#include <algorithm>
#include <cmath>

namespace cairn::app {

SweepAxis numberAxis(QString name, const std::vector<std::optional<double>>& numbers)
{
    constexpr std::size_t mostTicks = 5;
    std::set<double> distinct;
    for (const auto& number : numbers) {
        if (number)
            distinct.insert(*number);
    }
    SweepAxis axis{std::move(name), numbers};
    if (distinct.empty())
        return axis;
    const bool isLogarithmic = *distinct.begin() > 0 && *distinct.rbegin() >= 8 * *distinct.begin();
    const auto scaled = [&](double value) {
        return isLogarithmic ? std::log(value) : value / 2;
    }; // halves cannot overflow
    const double low = scaled(*distinct.begin());
    const double high = scaled(*distinct.rbegin());
    const auto placeOf = [&](double value) { return high > low ? (scaled(value) - low) / (high - low) : 0.5; };
    for (auto& place : axis.places)
        place = place ? std::optional(placeOf(*place)) : std::nullopt;
    if (distinct.size() > mostTicks) {
        const std::vector<double> round = ticksIn({*distinct.begin(), *distinct.rbegin()}, mostTicks, isLogarithmic);
        distinct = {round.begin(), round.end()};
    }
    for (const double value : distinct)
        axis.ticks[placeOf(value)] = shown(formatNumber(value));
    return axis;
}

SweepAxis parameterAxis(const RunList& runs, const std::string& parameter)
{
    const std::vector<const Scalar*> values = distinctValues(runs, parameter);
    const bool areNumbers =
        std::ranges::all_of(values, [](const Scalar* value) { return asNumber(*value).has_value(); });
    SweepAxis axis{shown(parameter)};
    std::map<QString, double> places;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double place = (double(i) + 0.5) / double(values.size());
        places[shownValue(values[i])] = place;
        axis.ticks[place] = shownValue(values[i]);
    }
    for (const auto& run : runs) {
        const Scalar* value = parameterOf(*run, parameter);
        if (!value)
            axis.places.emplace_back();
        else
            axis.places.push_back(areNumbers ? asNumber(*value) : places[shownValue(value)]);
    }
    return areNumbers ? numberAxis(axis.name, axis.places) : axis;
}

} // namespace cairn::app
