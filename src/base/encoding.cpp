// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/encoding.h"

#include <iconv.h>
#include <utf8.h>

#include <utility>

namespace cairn {

TextDecoder::TextDecoder(Path path)
    : m_path(std::move(path))
    , m_utf16(nullptr, ::iconv_close)
{
}

Result<> TextDecoder::append(std::string_view bytes, std::string& text)
{
    const bool isFirst = !std::exchange(m_hasBegun, true);
    if (isFirst && hasUtf16Mark(bytes)) {
        iconv_t converter = ::iconv_open("UTF-8//IGNORE", "UTF-16"); // which takes the byte order from the mark
        if (reinterpret_cast<std::intptr_t>(converter) == -1)
            return fail(ErrorKind::Unreadable, m_path, "it is UTF-16, which this system's iconv cannot convert");
        m_utf16.reset(converter);
    }
    if (!m_utf16) {
        const bool hasMark = isFirst && utf8::starts_with_bom(bytes.begin(), bytes.end());
        text += bytes.substr(hasMark ? sizeof utf8::bom : 0);
        return {};
    }

    m_pending += bytes;
    char* in = m_pending.data();
    std::size_t unread = m_pending.size();
    std::size_t room = 2 * unread;
    text.resize(text.size() + room);
    char* out = text.data() + text.size() - room;
    // It may pause after what it left out, and it stops before a character that is not yet whole.
    for (std::size_t before = 0; unread != before;) {
        before = unread;
        ::iconv(m_utf16.get(), &in, &unread, &out, &room);
    }
    text.resize(text.size() - room);
    m_pending.erase(0, m_pending.size() - unread);
    return {};
}

Result<std::string> decodeText(std::string_view bytes, const Path& path)
{
    std::string text;
    CAIRN_TRY(TextDecoder(path).append(bytes, text));
    return text;
}

Result<std::string> readTextFile(FileSystem& fs, const Path& path, std::uint64_t limit)
{
    return decodeText(CAIRN_TRY(readFile(fs, path, limit)), path);
}

Result<std::string> textHead(ByteSource& source, std::uint64_t length)
{
    return decodeText(CAIRN_TRY(source.head(length)), source.path());
}

bool hasUtf16Mark(std::string_view bytes)
{
    return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::size_t characterCount(std::string_view text)
{
    return utf8::distance(text.begin(), text.end());
}

// Flattened, since whole tensors pass through it a character at a time.
[[gnu::flatten]] std::optional<std::string> toLatin1(std::string_view text)
{
    std::string bytes(text.size(), '\0');
    char* out = bytes.data();
    try {
        for (const auto* at = text.begin(); at != text.end();) {
            const char32_t point = utf8::next(at, text.end());
            if (point > 0xff)
                return std::nullopt;
            *out++ = static_cast<char>(point);
        }
    } catch (const utf8::exception&) {
        return std::nullopt;
    }
    bytes.resize(out - bytes.data());
    return bytes;
}

} // namespace cairn
