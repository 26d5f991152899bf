// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

/// "200 GB", "1.5T" or "512MiB". Units count in thousands unless they have an `i`; a bare number is bytes.
std::optional<std::uint64_t> parseSize(std::string_view text);

/// "90s", "30 min", "12h", "7d" or "2 weeks", in seconds. A bare number is seconds.
std::optional<std::int64_t> parseDuration(std::string_view text);

/// A positive number, which may be a fraction: "5", "0.25" or "1/3".
std::optional<double> parseRatio(std::string_view text);

} // namespace cairn
