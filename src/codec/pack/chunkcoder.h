// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/buffer.h"
#include "codec/pack/container.h"
#include "codec/pack/entropy.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace cairn::pack {

/// What some bytes are thought to hold. A wrong guess only makes the pack larger.
struct Values {
    bool areTensor = false;
    std::uint8_t width = 1;
    std::uint8_t mantissaBits = 0; ///< 0 unless they are floating-point

    bool operator==(const Values&) const = default;
};

/// Chooses a method for each chunk, and applies it. For one thread.
class ChunkEncoder {
public:
    /// The room that encode() needs.
    static std::size_t bound(std::size_t size) { return size + size / 2 + 128; }

    ChunkEncoder();

    /// `base` is empty, or as long as `bytes`. The offsets of the chunk are left to the caller.
    Chunk encode(Bytes bytes, Values values, Bytes base, char* out);

private:
    std::size_t writePlane(Bytes plane, Cost cost, Values values, char* out);
    std::size_t compress(Bytes plane, int level, MutableBytes out);

    std::shared_ptr<ZSTD_CCtx_s> m_zstd;
    Buffer m_planes;
    Buffer m_stream;
    Buffer m_trial;
};

/// For one thread.
class ChunkDecoder {
public:
    /// Where the caller puts the stored bytes of the next chunk.
    MutableBytes roomFor(const Chunk& chunk);
    /// False if the chunk cannot be decoded. Its CRC is left to the caller.
    bool decode(const Chunk& chunk, Bytes base, MutableBytes out);

private:
    const char* takePlane(Bytes& stored, MutableBytes room);

    std::shared_ptr<ZSTD_DCtx_s> m_zstd;
    Buffer m_stored;
    Buffer m_planes;
};

} // namespace cairn::pack
