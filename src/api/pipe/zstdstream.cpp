// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/pipe/zstdstream.h"

#include <zstd.h>

namespace cairn {

MessageCompressor::MessageCompressor()
    : m_context(ZSTD_createCCtx(), ZSTD_freeCCtx)
{
    // A run is often sent again with little changed, so it pays to remember a few megabytes.
    constexpr int windowLog = 23;
    ZSTD_CCtx_setParameter(m_context.get(), ZSTD_c_windowLog, windowLog);
}

Result<std::string> MessageCompressor::compress(std::string_view message)
{
    std::string bytes;
    ZSTD_inBuffer in{message.data(), message.size(), 0};
    ZSTD_outBuffer out{};
    for (std::size_t left = ZSTD_compressBound(message.size()); left > 0;) {
        bytes.resize(out.pos + left);
        out = {bytes.data(), bytes.size(), out.pos};
        left = ZSTD_compressStream2(m_context.get(), &out, &in, ZSTD_e_flush);
        if (ZSTD_isError(left))
            return fail(ErrorKind::Unreadable, {}, "cannot compress a message: {}", ZSTD_getErrorName(left));
    }
    bytes.resize(out.pos);
    return bytes;
}

MessageExpander::MessageExpander()
    : m_context(ZSTD_createDCtx(), ZSTD_freeDCtx)
    , m_buffer(ZSTD_DStreamOutSize(), '\0')
{
}

Result<> MessageExpander::expand(std::string_view bytes, const std::function<Result<>(std::string_view)>& take)
{
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (bool mayHoldMore = true; mayHoldMore;) {
        ZSTD_outBuffer out{m_buffer.data(), m_buffer.size(), 0};
        if (const std::size_t code = ZSTD_decompressStream(m_context.get(), &out, &in); ZSTD_isError(code))
            return fail(ErrorKind::Disconnected, {}, "something else wrote among its messages ({})",
                        ZSTD_getErrorName(code));
        CAIRN_TRY(take({m_buffer.data(), out.pos}));
        mayHoldMore = in.pos < in.size || out.pos == out.size;
    }
    return {};
}

} // namespace cairn
