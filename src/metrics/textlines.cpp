// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/textlines.h"

#include "base/text.h"

#include <algorithm>
#include <utility>

namespace cairn {

Result<> TextLines::detectEncoding()
{
    const std::string head = CAIRN_TRY(m_source.head(3));
    if (head == "\xef\xbb\xbf")
        return m_in.skip(3);
    if (!head.starts_with("\xff\xfe") && !head.starts_with("\xfe\xff"))
        return {};
    m_encoding = head[0] == '\xff' ? Encoding::Utf16Little : Encoding::Utf16Big;
    return m_in.skip(2);
}

Result<> TextLines::readMore()
{
    if (m_in.position() == 0)
        CAIRN_TRY(detectEncoding());
    m_text.erase(0, std::exchange(m_used, 0));
    if (m_text.size() > longestLine)
        return fail(ErrorKind::Unsupported, m_source.path(), "line {} is longer than the limit of {} bytes",
                    m_number + 1, longestLine);
    const std::uint64_t wanted = std::max(64 * KiB, m_text.size() / 2 * 2);
    const std::string_view bytes = CAIRN_TRY(m_in.take(std::min(wanted, m_in.remaining())));
    if (m_encoding == Encoding::Utf8) {
        m_text += bytes;
        return {};
    }
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
        const auto stored = loadLittle<std::uint16_t>(bytes, i);
        const std::uint16_t unit = m_encoding == Encoding::Utf16Big ? __builtin_bswap16(stored) : stored;
        appendUtf8(m_text, unit >= 0xd800 && unit < 0xe000 ? 0xfffd : unit);
    }
    return {};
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
