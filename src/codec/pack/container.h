// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"
#include "base/suffixes.h"

#include <string_view>
#include <vector>

/// docs/pack-format.md specifies all of this.
namespace cairn::pack {

inline constexpr std::string_view magic{"\x89"
                                        "CAIRN\r\n"};
inline constexpr std::string_view suffix = packSuffix;
inline constexpr std::uint64_t headerSize = 16;
inline constexpr std::uint64_t entrySize = 24;
inline constexpr std::uint64_t trailerSize = 44;
inline constexpr std::uint64_t referenceSize = 48;
inline constexpr std::uint64_t maxChunkSize = MiB;
inline constexpr std::size_t longestChain = 8;

/// 32 hexadecimal digits, or empty for none.
using Id = std::string;

enum class Kind : std::uint8_t { Pack, Reference };
enum class Method : std::uint8_t { Planes, Same, Difference };

struct Chunk {
    Method method = Method::Planes;
    std::uint8_t width = 1;
    std::uint8_t shift = 0;
    std::uint32_t size = 0;
    std::uint32_t storedSize = 0;
    std::uint32_t crc = 0;
    std::uint64_t baseOffset = 0;
    // These two follow from the sizes of the chunks before it.
    std::uint64_t offset = 0;
    std::uint64_t storedOffset = 0;
};

struct Trailer {
    std::uint64_t size = 0;
    std::uint64_t chunks = 0;
    Id base;
};

struct Index {
    Trailer trailer;
    std::vector<Chunk> chunks;
};

struct Reference {
    Id id;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
};

/// Of the whole original.
std::uint32_t crcOf(const std::vector<Chunk>& chunks);

std::string headerBytes(Kind kind);
/// The index and the trailer.
std::string indexBytes(const std::vector<Chunk>& chunks, const Id& base);
std::string referenceBytes(const Reference& reference);

/// A later version is Unsupported.
Result<Kind> readHeader(ByteSource& file);
/// Of a pack. Only readIndex() checks it against its CRC.
Result<Trailer> readTrailer(ByteSource& file);
/// The chunks that it gives lie within the file, and add up to the original.
Result<Index> readIndex(ByteSource& file);
Result<Reference> readReference(ByteSource& file);

/// Where a run keeps the packs that its references stand for.
Path storeOf(const Path& run);
Path fileOf(const Path& store, const Id& id);

} // namespace cairn::pack
