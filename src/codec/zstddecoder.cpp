// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/zstddecoder.h"

#include "base/buffer.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

namespace cairn {
namespace {

class ZstdDecoder final : public Decoder {
public:
    explicit ZstdDecoder(SourcePtr input)
        : m_input(std::move(input))
    {
    }

    std::unique_ptr<Decoder> clone() const override { return nullptr; }

    Result<std::size_t> decode(MutableBytes out) override
    {
        ZSTD_outBuffer output{out.data(), out.size(), 0};
        while (output.pos < output.size) {
            if (m_in.pos == m_in.size) {
                const MutableBytes room = m_buffer.room(std::min(256 * KiB, m_input->size() - m_next));
                CAIRN_TRY(m_input->read(m_next, room));
                m_next += room.size();
                m_in = {room.data(), room.size(), 0};
            }
            if (m_in.size == 0 && m_betweenFrames)
                break;
            const std::size_t before = output.pos;
            const std::size_t status = ZSTD_decompressStream(m_stream.get(), &output, &m_in);
            if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
                return fail(ErrorKind::Unsupported, m_input->path(),
                            "its zstd window is larger than the limit of 128 MiB");
            if (ZSTD_isError(status))
                return corrupt(m_input->path(), "its zstd data is damaged ({})", ZSTD_getErrorName(status));
            m_betweenFrames = status == 0;
            if (m_in.size == 0 && output.pos == before && !m_betweenFrames)
                return truncated(m_input->path(), "the compressed stream breaks off after {} bytes", m_next);
        }
        return output.pos;
    }

private:
    SourcePtr m_input;
    std::unique_ptr<ZSTD_DStream, std::size_t (*)(ZSTD_DStream*)> m_stream{ZSTD_createDStream(), ZSTD_freeDStream};
    Buffer m_buffer;
    ZSTD_inBuffer m_in{};
    std::uint64_t m_next = 0;
    bool m_betweenFrames = true;
};

} // namespace

std::unique_ptr<Decoder> zstdDecoder(SourcePtr input)
{
    return std::make_unique<ZstdDecoder>(std::move(input));
}

Result<std::uint64_t> zstdInnerSize(ByteSource& input)
{
    const std::string head = CAIRN_TRY(input.head(32));
    const std::uint64_t size = ZSTD_getFrameContentSize(head.data(), head.size());
    return size >= ZSTD_CONTENTSIZE_ERROR ? input.size() : size;
}

} // namespace cairn
