// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/textlines.h"

#include <algorithm>
#include <utility>

namespace cairn {

Result<> TextLines::readMore()
{
    m_text.erase(0, std::exchange(m_used, 0));
    if (m_text.size() > longestLine)
        return fail(ErrorKind::Unsupported, m_in.path(), "line {} is longer than the limit of {} bytes", m_number + 1,
                    longestLine);
    const std::uint64_t wanted = std::max(64 * KiB, m_text.size());
    return m_decoder.append(CAIRN_TRY(m_in.take(std::min(wanted, m_in.remaining()))), m_text);
}

Result<std::optional<std::string_view>> TextLines::next()
{
    for (;;) {
        if (m_used < m_text.size() && std::exchange(m_afterReturn, false) && m_text[m_used] == '\n')
            ++m_used;
        const std::string_view rest = std::string_view(m_text).substr(m_used);
        const std::size_t end =
            std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
        m_unfinished = end == rest.size();
        if (m_unfinished && m_in.remaining() > 0) {
            CAIRN_TRY(readMore());
            continue;
        }
        if (rest.empty())
            return std::nullopt;
        m_afterReturn = !m_unfinished && rest[end] == '\r';
        m_used += std::min(end + 1, rest.size());
        ++m_number;
        return rest.substr(0, end);
    }
}

} // namespace cairn
