// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

/// A date in a name, with any time of day that follows it.
struct NamedDate {
    std::size_t end = 0;
    /// Its digits, from the year to the second. None if the day or a month's name comes first.
    std::optional<std::int64_t> order;
};

/// Takes `2026-03-01_14-05-09`, `20260301T140509`, `01.03.2026 14h05` and `Mar01_14-05-09`, among others.
std::optional<NamedDate> dateAt(std::string_view name, std::size_t start);

} // namespace cairn
