// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytereader.h"
#include "base/encoding.h"

#include <optional>

namespace cairn {

/// The lines of a text file as a TextDecoder reads it, ending in LF, CRLF or CR.
class TextLines {
public:
    static constexpr std::uint64_t longestLine = 64 * MiB;

    explicit TextLines(ByteSource& source)
        : m_in(source)
        , m_decoder(source.path())
    {
    }

    /// The next line without its ending, valid until the next call. Null at the end.
    Result<std::optional<std::string_view>> next();
    /// Of the line just returned, from 1.
    std::size_t number() const { return m_number; }
    /// Whether the line just returned ends the file with no line ending, and so may be cut off.
    bool isUnfinished() const { return m_unfinished; }

private:
    Result<> readMore();

    ByteReader m_in;
    TextDecoder m_decoder;
    std::string m_text; ///< as UTF-8
    std::size_t m_used = 0;
    std::size_t m_number = 0;
    bool m_afterReturn = false;
    bool m_unfinished = false;
};

} // namespace cairn
