// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/units.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

struct Quantity {
    std::optional<double> amount;
    std::string unit;

    std::optional<std::int64_t> times(double scale) const
    {
        return amount ? wholeNumber(std::round(*amount * scale)) : std::nullopt;
    }
};

Quantity quantityOf(std::string_view text)
{
    text = trimmed(text);
    const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
    return {parseNumber(text.substr(0, end)), lowered(trimmed(text.substr(end)))};
}

} // namespace

std::optional<std::uint64_t> parseSize(std::string_view text)
{
    const Quantity size = quantityOf(text);
    if (isOneOf(size.unit, {"", "b"}))
        return size.times(1);
    const std::size_t power = std::string_view("kmgtp").find(size.unit[0]);
    const std::string_view rest = std::string_view(size.unit).substr(1);
    if (power == std::string_view::npos || !isOneOf(rest, {"", "b", "i", "ib"}))
        return std::nullopt;
    return size.times(std::pow(rest.starts_with('i') ? 1024 : 1000, power + 1));
}

std::optional<std::int64_t> parseDuration(std::string_view text)
{
    const Quantity duration = quantityOf(text);
    if (isOneOf(duration.unit, {"", "s", "sec", "second", "seconds"}))
        return duration.times(1);
    if (isOneOf(duration.unit, {"m", "min", "minute", "minutes"}))
        return duration.times(60);
    if (isOneOf(duration.unit, {"h", "hour", "hours"}))
        return duration.times(3600);
    if (isOneOf(duration.unit, {"d", "day", "days"}))
        return duration.times(86400);
    return isOneOf(duration.unit, {"w", "week", "weeks"}) ? duration.times(7 * 86400) : std::nullopt;
}

std::optional<double> parseRatio(std::string_view text)
{
    const std::vector<std::string_view> parts = split(text, '/');
    if (parts.empty() || parts.size() > 2)
        return std::nullopt;
    const double ratio = parseNumber(trimmed(parts[0])).value_or(NAN)
                         / (parts.size() == 2 ? parseNumber(trimmed(parts[1])).value_or(NAN) : 1);
    return std::isfinite(ratio) && ratio > 0 ? std::optional(ratio) : std::nullopt;
}

} // namespace cairn
