// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

namespace cairn {
namespace {

constexpr bool isUpper(char c)
{
    return c >= 'A' && c <= 'Z';
}

/// Takes the next word off `text`; empty if there is none.
std::string_view takeWord(std::string_view& text)
{
    text.remove_prefix(std::ranges::find_if(text, [](char c) { return isLetter(c); }) - text.begin());
    std::size_t end = 0;
    // A lone small letter stays with the capitals after it, as in "mAP".
    while (end < text.size() && isLetter(text[end]) && (end <= 1 || !isUpper(text[end]) || isUpper(text[end - 1])))
        ++end;
    const std::string_view word = text.substr(0, end);
    text.remove_prefix(end);
    return word;
}

constexpr bool isControl(char32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0);
}

void appendEscaped(std::string& text, std::string_view bytes)
{
    for (const char byte : bytes)
        text += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

std::string_view takeDigits(std::string_view& text)
{
    const std::size_t length = std::ranges::find_if_not(text, isDigit) - text.begin();
    std::string_view digits = text.substr(0, length);
    text.remove_prefix(length);
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), length));
    return digits;
}

} // namespace

std::string lowered(std::string_view text)
{
    std::string result(text);
    for (char& c : result)
        c = lowerOf(c);
    return result;
}

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to)
{
    std::string result;
    result.reserve(text.size());
    for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        parts.push_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator)
{
    std::string result;
    for (const std::string& part : parts)
        result.append(&part == parts.data() ? "" : separator).append(part);
    return result;
}

std::vector<std::string> wordsOf(std::string_view text)
{
    std::vector<std::string> words;
    for (std::string_view word = takeWord(text); !word.empty(); word = takeWord(text))
        words.push_back(lowered(word));
    return words;
}

bool isOneOf(std::string_view text, Words choices)
{
    return std::ranges::find(choices, text) != choices.end();
}

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

bool containsAny(std::string_view text, Words parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool hasWord(std::string_view text, Words choices)
{
    for (std::string_view word = takeWord(text); !word.empty(); word = takeWord(text)) {
        if (std::ranges::any_of(choices, [&](std::string_view choice) { return equalsLowered(word, choice); }))
            return true;
    }
    return false;
}

bool naturalLess(std::string_view a, std::string_view b)
{
    std::string_view left = a;
    std::string_view right = b;
    while (!left.empty() && !right.empty()) {
        if (isDigit(left[0]) && isDigit(right[0])) {
            const std::string_view x = takeDigits(left);
            const std::string_view y = takeDigits(right);
            if (x != y)
                return std::pair(x.size(), x) < std::pair(y.size(), y);
        } else if (left[0] != right[0]) {
            return left < right;
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? a < b : left.empty();
}

std::optional<double> parseNumber(std::string_view text)
{
    if (text.starts_with('+'))
        text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> parseInteger(std::string_view text)
{
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> wholeNumber(double value)
{
    return std::abs(value) < 0x1p62 && value == std::floor(value) ? std::optional(std::int64_t(value)) : std::nullopt;
}

bool isUtf8(std::string_view text)
{
    return utf8::is_valid(text.begin(), text.end());
}

void appendUtf8(std::string& text, std::uint32_t codePoint)
{
    utf8::unchecked::append(codePoint, std::back_inserter(text)); // Python's strings may hold half of a UTF-16 pair
}

std::string printable(std::string_view text)
{
    const std::size_t plain = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; }) - text.begin();
    std::string result(text.substr(0, plain));
    for (const auto* at = text.begin() + plain; at != text.end();) {
        const auto* invalid = utf8::find_invalid(at, text.end());
        while (at != invalid) {
            const auto* start = at;
            if (isControl(utf8::next(at, invalid)))
                appendEscaped(result, {start, at});
            else
                result.append(start, at);
        }
        if (invalid != text.end())
            appendEscaped(result, {invalid, ++at});
    }
    return result;
}

std::string shellWord(std::string_view text)
{
    return '\'' + replaceAll(text, "'", R"('\'')") + '\'';
}

std::string formatBytes(std::uint64_t bytes)
{
    if (bytes < 1000)
        return fmt::format("{} B", bytes);
    constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
    double value = static_cast<double>(bytes) / 1000;
    std::size_t unit = 0;
    for (; value >= 999.5; ++unit)
        value /= 1000;
    return fmt::format("{:.{}f} {}", value, int(value < 9.995) + int(value < 99.95), units[unit]);
}

std::string formatNumber(double value, int digits)
{
    if (std::isnan(value))
        return "NaN";
    if (std::isinf(value))
        return value > 0 ? "Infinity" : "-Infinity";
    if (const auto whole = wholeNumber(value); whole && std::abs(value) < 1e12)
        return std::to_string(*whole);
    return fmt::format("{:.{}g}", value, digits);
}

std::string formatCount(std::uint64_t count)
{
    return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", formatCount(count / 1000), count % 1000);
}

std::string countOf(std::uint64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", formatCount(count), noun, count == 1 ? "" : "s");
}

std::string formatDuration(std::int64_t seconds)
{
    seconds = std::max<std::int64_t>(seconds, 0);
    if (seconds < 60)
        return fmt::format("{} s", seconds);
    if (seconds < 3600)
        return fmt::format("{} min", seconds / 60);
    if (seconds < 48 * 3600)
        return fmt::format("{} h", seconds / 3600);
    return countOf(seconds / 86400, "day");
}

std::string formatLocalTime(std::int64_t nanoseconds)
{
    const std::time_t seconds = nanoseconds / 1'000'000'000;
    std::tm parts{};
    ::localtime_r(&seconds, &parts);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}", parts.tm_year + 1900, parts.tm_mon + 1,
                       parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                       std::abs(nanoseconds % 1'000'000'000) / 1000);
}

} // namespace cairn
