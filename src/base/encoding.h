// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

/// Turns the bytes of a text file into UTF-8 without a byte order mark. The file is UTF-16 if its mark says so.
/// Any other is taken as it is, since a name in it may be a path, which need not be UTF-8.
class TextDecoder {
public:
    /// `path` is the file to name in errors.
    explicit TextDecoder(Path path);

    /// Adds the next block to `text`. The first must hold all of the mark; any may end inside a character.
    /// Half of a UTF-16 pair is left out.
    Result<> append(std::string_view bytes, std::string& text);

private:
    Path m_path;
    bool m_hasBegun = false;
    std::unique_ptr<void, int (*)(void*)> m_utf16; ///< an iconv_t; null for other text
    std::string m_pending;
};

/// A file, or the start of one, through a TextDecoder.
Result<std::string> decodeText(std::string_view bytes, const Path& path);
/// `limit` counts the bytes on disk. A larger file is Unsupported.
Result<std::string> readTextFile(FileSystem& fs, const Path& path, std::uint64_t limit);
/// The text in the first `length` bytes.
Result<std::string> textHead(ByteSource& source, std::uint64_t length);

bool hasUtf16Mark(std::string_view bytes);
/// The code points of `text`, which must be valid UTF-8.
std::size_t characterCount(std::string_view text);
/// One byte for each code point of `text`. Null unless it is UTF-8 with none above U+00FF.
std::optional<std::string> toLatin1(std::string_view text);

} // namespace cairn
