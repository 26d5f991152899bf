// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/dates.h"

#include "base/text.h"

namespace cairn {
namespace {

/// Each call either takes what it names and returns true, or takes nothing.
class DateReader {
public:
    DateReader(std::string_view name, std::size_t start)
        : at(start)
        , m_name(name)
    {
    }

    bool yearFirst()
    {
        return attempt([&] { return year() && number(2, 1, 12) && number(2, 1, 31); });
    }
    bool dayFirst()
    {
        return attempt([&] { return number(2, 1, 31) && number(2, 1, 31) && year() && !digitFollows(); });
    }

    bool monthByName()
    {
        const bool isRead = attempt([&] { return number(2, 1, 31) && month(); })
                            || attempt([&] { return month() && number(2, 1, 31); });
        if (isRead)
            attempt([&] { return year() && !digitFollows(); });
        return isRead;
    }

    void timeOfDay()
    {
        const auto isDone = [&] { return !digitFollows(); };
        const auto hourAndMinute = [&] { return number(2, 0, 23) && number(2, 0, 59); };
        const bool hasSeconds = attempt([&] { return hourAndMinute() && number(2, 0, 59) && isDone(); });
        if (!hasSeconds)
            attempt([&] { return hourAndMinute() && isDone(); });
        const bool hasFraction =
            at + 1 < m_name.size() && contains(".F", m_name.substr(at, 1)) && isDigit(m_name[at + 1]);
        if (hasSeconds && hasFraction)
            at = std::min(m_name.find_first_not_of("0123456789", at + 1), m_name.size());
    }

    bool digitFollows() const { return at < m_name.size() && isDigit(m_name[at]); }

    std::size_t at;
    std::string digits;

private:
    bool attempt(const auto& read)
    {
        const std::size_t start = at;
        const std::size_t taken = digits.size();
        if (read())
            return true;
        at = start;
        digits.resize(taken);
        return false;
    }

    std::size_t pastSeparator() const
    {
        std::size_t next = at;
        while (m_hasBegun && next < std::min(at + 2, m_name.size()) && contains("-_.:+ Thm", m_name.substr(next, 1)))
            ++next;
        return next;
    }

    bool number(std::size_t length, std::int64_t least, std::int64_t most)
    {
        const std::size_t start = pastSeparator();
        const std::string_view text = m_name.substr(start, length);
        const bool isWhole = text.size() == length && std::ranges::all_of(text, isDigit);
        const std::int64_t value = isWhole ? parseInteger(text).value_or(-1) : -1;
        if (value < least || value > most)
            return false;
        digits += text;
        at = start + length;
        m_hasBegun = true;
        return true;
    }

    bool year() { return number(4, 2010, 2049); }

    bool month()
    {
        const std::size_t start = pastSeparator();
        const bool isMonth = isOneOf(m_name.substr(start, 3), {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug",
                                                               "Sep", "Oct", "Nov", "Dec"});
        if (isMonth) {
            at = start + 3;
            m_hasBegun = true;
        }
        return isMonth;
    }

    std::string_view m_name;
    bool m_hasBegun = false;
};

} // namespace

std::optional<NamedDate> dateAt(std::string_view name, std::size_t start)
{
    constexpr std::size_t shortest = 5;
    const bool mayBegin = isDigit(name[start]) || (name[start] >= 'A' && name[start] <= 'S');
    if (!mayBegin || name.size() - start < shortest)
        return std::nullopt;
    DateReader reader(name, start);
    const bool isOrdered = reader.yearFirst();
    if (!isOrdered && !reader.dayFirst() && !reader.monthByName())
        return std::nullopt;
    reader.timeOfDay();
    if (reader.digitFollows())
        return std::nullopt;
    reader.digits.resize(14, '0');
    return NamedDate{reader.at, isOrdered ? parseInteger(reader.digits) : std::nullopt};
}

} // namespace cairn
