// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/chunkcoder.h"

#include "base/bytereader.h"
#include "codec/checksums.h"
#include "codec/pack/difference.h"
#include "codec/pack/narrowplane.h"
#include "codec/pack/planes.h"

#define ZSTD_STATIC_LINKING_ONLY // for the name of one parameter
#include <zstd.h>

#include <algorithm>

namespace cairn::pack {
namespace {

using PlaneLength = std::uint32_t;

/// At this level zstd hardly looks for matches, which leaves its Huffman coder. Noise has only chance matches, and
/// coding them is slower and larger.
constexpr int huffmanLevel = -1000;
constexpr int matchingLevel = 1;
constexpr int generalLevel = 3;
constexpr Cost notWorthCoding = 8 * oneBit - oneBit / 4;
constexpr Cost mayBeNarrow = notWorthCoding - oneBit;
/// Huffman spends at least a bit on each byte, so below this there may be runs that matches code better.
constexpr Cost mayHaveRuns = oneBit + oneBit / 2;

bool sameBytes(Bytes a, Bytes b)
{
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

/// The cheapest way to code the difference, if any is cheaper than `toBeat`.
std::optional<Difference> cheapestDifference(Bytes bytes, Values values, Bytes base, Cost toBeat)
{
    std::optional<Difference> best;
    if (base.empty() || values.mantissaBits == 0 || (values.width != 2 && values.width != 4))
        return best;
    for (const unsigned shift : {8U * values.width - 1, unsigned(values.mantissaBits)}) {
        const Difference difference{base, values.width, shift};
        if (const Cost cost = difference.cost(bytes); cost < toBeat)
            std::tie(best, toBeat) = std::pair(difference, cost);
    }
    return best;
}

} // namespace

ChunkEncoder::ChunkEncoder()
    : m_zstd(ZSTD_createCCtx(), ZSTD_freeCCtx)
{
    ZSTD_CCtx_setParameter(m_zstd.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
}

Chunk ChunkEncoder::encode(Bytes bytes, Values values, Bytes base, char* out)
{
    Chunk chunk{.size = std::uint32_t(bytes.size()), .crc = updateCrc32(0, bytes)};
    if (sameBytes(bytes, base)) {
        chunk.method = Method::Same;
        return chunk;
    }
    chunk.width = values.width;
    const std::size_t count = bytes.size() / values.width;
    const MutableBytes room = m_planes.room(bytes.size());
    if (values.width > 1)
        splitPlanes(bytes, values.width, room.data());
    const Bytes planes = values.width > 1 ? room : bytes;
    std::array<Cost, 8> costs{};
    Cost total = 0;
    for (std::size_t k = 0; k < values.width && values.areTensor; ++k)
        total += costs[k] = sampleCost(&planes[k * count], count);

    std::size_t stored = 0;
    if (const auto difference = cheapestDifference(bytes, values, base, total)) {
        chunk.method = Method::Difference;
        chunk.shift = std::uint8_t(difference->shift);
        char* stream = m_stream.room(bytes.size() + Difference::slack).data();
        const std::size_t streamed = difference->encode(bytes, room.data(), stream);
        stored = writePlane(room.first(count), sampleCost(room.data(), count), values, out);
        std::memcpy(out + stored, stream, streamed);
        stored += streamed;
    }
    for (std::size_t k = 0; k < values.width && chunk.method == Method::Planes; ++k)
        stored += writePlane(planes.subspan(k * count, count), costs[k], values, out + stored);
    chunk.storedSize = std::uint32_t(stored);
    return chunk;
}

std::size_t ChunkEncoder::writePlane(Bytes plane, Cost cost, Values values, char* out)
{
    const MutableBytes room(out + sizeof(PlaneLength), plane.size());
    std::size_t size = plane.size();
    if (!values.areTensor) {
        size = compress(plane, generalLevel, room);
    } else if (cost < notWorthCoding) {
        const auto narrowed = cost >= mayBeNarrow ? narrowPlane(plane, room) : std::nullopt;
        size = narrowed ? *narrowed : compress(plane, huffmanLevel, room);
    }
    if (values.areTensor && (cost < mayHaveRuns || values.mantissaBits == 0)) {
        const MutableBytes trial = m_trial.room(plane.size());
        if (const std::size_t matched = compress(plane, matchingLevel, trial); matched < size)
            std::memcpy(room.data(), trial.data(), size = matched);
    }
    if (size == plane.size())
        std::memcpy(room.data(), plane.data(), size);
    storeLittleAt(out, PlaneLength(size));
    return sizeof(PlaneLength) + size;
}

/// Returns the size of the plane if it did not shrink.
std::size_t ChunkEncoder::compress(Bytes plane, int level, MutableBytes out)
{
    ZSTD_CCtx_reset(m_zstd.get(), ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(m_zstd.get(), ZSTD_c_compressionLevel, level);
    const std::size_t size = ZSTD_compress2(m_zstd.get(), out.data(), out.size(), plane.data(), plane.size());
    return ZSTD_isError(size) ? plane.size() : size;
}

MutableBytes ChunkDecoder::roomFor(const Chunk& chunk)
{
    return m_stored.room(chunk.storedSize + Difference::slack).first(chunk.storedSize);
}

bool ChunkDecoder::decode(const Chunk& chunk, Bytes base, MutableBytes out)
{
    Bytes stored = roomFor(chunk);
    const std::size_t count = chunk.size / chunk.width;
    const MutableBytes room = m_planes.room(chunk.size);
    if (chunk.method == Method::Same) {
        std::ranges::copy(base, out.begin());
    } else if (chunk.method == Method::Difference) {
        const char* symbols = takePlane(stored, room.first(count));
        if (!symbols || !Difference{base, chunk.width, chunk.shift}.decode(symbols, stored, out))
            return false;
    } else {
        PlaneStarts planes{};
        for (std::size_t k = 0; k < chunk.width; ++k) {
            planes[k] = takePlane(stored, room.subspan(k * count, count));
            if (!planes[k])
                return false;
        }
        if (chunk.width == 1)
            std::memcpy(out.data(), planes[0], count);
        else
            joinPlanes(planes, chunk.width, out);
    }
    return true;
}

/// The plane at the front of `stored`: where it lies, or decompressed into `room`. Null if it is damaged.
const char* ChunkDecoder::takePlane(Bytes& stored, MutableBytes room)
{
    if (stored.size() < sizeof(PlaneLength)
        || loadLittle<PlaneLength>(stored) > std::min(room.size(), stored.size() - sizeof(PlaneLength)))
        return nullptr;
    const Bytes plane = stored.subspan(sizeof(PlaneLength), loadLittle<PlaneLength>(stored));
    stored = stored.subspan(sizeof(PlaneLength) + plane.size());
    if (plane.size() == room.size())
        return plane.data();
    if (isNarrow(plane))
        return widenPlane(plane, room) ? room.data() : nullptr;
    if (!m_zstd)
        m_zstd.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
    const std::size_t size = ZSTD_decompressDCtx(m_zstd.get(), room.data(), room.size(), plane.data(), plane.size());
    return size == room.size() ? room.data() : nullptr;
}

} // namespace cairn::pack
