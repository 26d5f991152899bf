// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

using Words = std::initializer_list<std::string_view>;

constexpr bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}
constexpr bool isLetter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string lowered(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// The runs of letters in `text`, lower-cased and split at camel case: "valLoss/top1" gives val, loss, top.
std::vector<std::string> wordsOf(std::string_view text);

constexpr char lowerOf(char c)
{
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}
/// Whether lowered(text) is `lowerCase`.
inline bool equalsLowered(std::string_view text, std::string_view lowerCase)
{
    return std::ranges::equal(text, lowerCase, {}, [](char c) { return lowerOf(c); });
}
bool isOneOf(std::string_view text, Words choices);
bool contains(std::string_view text, std::string_view part);
bool containsAny(std::string_view text, Words parts);
/// Whether wordsOf(text) holds one of `choices`.
bool hasWord(std::string_view text, Words choices);

/// Orders runs of digits by value: "step9" comes before "step10".
bool naturalLess(std::string_view a, std::string_view b);

/// All of `text` as a number, whatever the locale. Takes "nan" and "inf" in any case.
std::optional<double> parseNumber(std::string_view text);
std::optional<std::int64_t> parseInteger(std::string_view text);
std::optional<std::int64_t> wholeNumber(double value);

bool isUtf8(std::string_view text);
void appendUtf8(std::string& text, std::uint32_t codePoint);
/// `text` with control characters and invalid UTF-8 written as escapes, so that it is inert in a terminal.
std::string printable(std::string_view text);

/// One word for a POSIX shell, whatever is in it.
std::string shellWord(std::string_view text);

/// "1.23 GB", in powers of 1000.
std::string formatBytes(std::uint64_t bytes);
/// `digits` significant digits; whole numbers in full; "NaN", "Infinity" and "-Infinity".
std::string formatNumber(double value, int digits = 4);
/// "12,345"
std::string formatCount(std::uint64_t count);
/// "1 file", "2 files". For nouns whose plural adds an s.
std::string countOf(std::uint64_t count, std::string_view noun);
/// "3 min", "5 h", "12 days"
std::string formatDuration(std::int64_t seconds);
/// ISO 8601 in local time, to the microsecond, as Python's `isoformat()` gives.
std::string formatLocalTime(std::int64_t nanoseconds);

} // namespace cairn
