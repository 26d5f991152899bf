// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/inflater.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

class Inflater final : public Decoder {
public:
    Inflater(SourcePtr input, bool gzip)
        : m_input(std::move(input))
        , m_gzip(gzip)
    {
        isal_inflate_init(&m_state);
    }

    std::unique_ptr<Decoder> clone() const override
    {
        // The copy reads again whatever input this one has buffered.
        auto copy = std::make_unique<Inflater>(m_input, m_gzip);
        copy->m_state = m_state;
        copy->m_state.avail_in = 0;
        copy->m_next = m_next - m_state.avail_in;
        copy->m_phase = m_phase;
        return copy;
    }

    Result<std::size_t> decode(MutableBytes out) override
    {
        m_state.next_out = reinterpret_cast<std::uint8_t*>(out.data());
        m_state.avail_out = static_cast<std::uint32_t>(out.size());
        while (m_state.avail_out > 0 && m_phase != Phase::Finished)
            CAIRN_TRY(m_phase == Phase::BeforeMember ? startMember() : inflate());
        return out.size() - m_state.avail_out;
    }

private:
    enum class Phase { BeforeMember, InMember, Finished };

    /// Whether there is input to work on.
    Result<bool> refill()
    {
        if (m_state.avail_in == 0) {
            m_buffer.resize(std::min(256 * KiB, m_input->size() - m_next));
            CAIRN_TRY(m_input->read(m_next, m_buffer));
            m_next += m_buffer.size();
            m_state.next_in = reinterpret_cast<std::uint8_t*>(m_buffer.data());
            m_state.avail_in = static_cast<std::uint32_t>(m_buffer.size());
        }
        return m_state.avail_in > 0;
    }

    Failure cutOff() const
    {
        return truncated(m_input->path(), "the compressed stream breaks off after {} bytes", m_next);
    }

    Result<> startMember()
    {
        m_phase = Phase::InMember;
        if (!m_gzip)
            return {};
        while (CAIRN_TRY(refill()) && *m_state.next_in == 0) { // Python's reader also passes over zero padding
            ++m_state.next_in;
            --m_state.avail_in;
        }
        if (m_state.avail_in == 0) {
            m_phase = Phase::Finished;
            return {};
        }
        isal_inflate_reset(&m_state);
        m_state.crc_flag = ISAL_GZIP_NO_HDR_VER;
        isal_gzip_header header{};
        isal_gzip_header_init(&header);
        for (;;) {
            const int status = isal_read_gzip_header(&m_state, &header);
            if (status == ISAL_DECOMP_OK)
                return {};
            if (status != ISAL_END_INPUT)
                return corrupt(m_input->path(), "a gzip header is damaged, or other data follows the stream");
            if (!CAIRN_TRY(refill()))
                return cutOff();
        }
    }

    Result<> inflate()
    {
        const bool hadInput = CAIRN_TRY(refill());
        const std::uint32_t room = m_state.avail_out;
        const int status = isal_inflate(&m_state);
        if (status == ISAL_INCORRECT_CHECKSUM)
            return corrupt(m_input->path(), "the gzip checksum does not match the data");
        if (status != ISAL_DECOMP_OK)
            return corrupt(m_input->path(), "the compressed data is damaged near byte {}", m_next - m_state.avail_in);
        if (m_state.block_state == ISAL_BLOCK_FINISH)
            m_phase = m_gzip ? Phase::BeforeMember : Phase::Finished;
        else if (!hadInput && m_state.avail_out == room)
            return cutOff();
        return {};
    }

    SourcePtr m_input;
    bool m_gzip;
    Phase m_phase = Phase::BeforeMember;
    std::uint64_t m_next = 0; ///< where the next buffer of input starts
    std::vector<char> m_buffer;
    inflate_state m_state{};
};

} // namespace

std::unique_ptr<Decoder> gzipDecoder(SourcePtr input)
{
    return std::make_unique<Inflater>(std::move(input), true);
}

std::unique_ptr<Decoder> deflateDecoder(SourcePtr input)
{
    return std::make_unique<Inflater>(std::move(input), false);
}

} // namespace cairn
