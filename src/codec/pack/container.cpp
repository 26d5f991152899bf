// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/container.h"

#include "base/bytereader.h"
#include "codec/checksums.h"

#include <charconv>

namespace cairn::pack {
namespace {

constexpr std::uint32_t packVersion = 2;
constexpr std::uint32_t referenceVersion = 1;
constexpr std::size_t idSize = 16;
constexpr std::size_t summedOfTrailer = 32;

void appendId(std::string& bytes, const Id& id)
{
    for (std::size_t i = 0; i < idSize; ++i) {
        std::uint8_t byte = 0;
        if (!id.empty())
            std::from_chars(&id.at(2 * i), &id.at(2 * i + 1) + 1, byte, 16);
        bytes += char(byte);
    }
}

Id idAt(std::string_view bytes, std::size_t offset)
{
    Id id;
    for (const char byte : bytes.substr(offset, idSize))
        id += fmt::format("{:02x}", std::uint8_t(byte));
    return id.find_first_not_of('0') == Id::npos ? Id() : id;
}

bool isPossible(const Chunk& chunk, bool hasBase)
{
    if (!std::has_single_bit(chunk.width) || chunk.width > 8 || chunk.size == 0 || chunk.size > maxChunkSize
        || chunk.size % chunk.width != 0 || chunk.storedSize > 2 * maxChunkSize)
        return false;
    if (chunk.method == Method::Difference)
        return hasBase && (chunk.width == 2 || chunk.width == 4) && chunk.shift < 8 * chunk.width;
    return chunk.method == Method::Planes || (chunk.method == Method::Same && hasBase && chunk.storedSize == 0);
}

} // namespace

std::uint32_t crcOf(const std::vector<Chunk>& chunks)
{
    std::uint32_t crc = 0;
    for (const Chunk& chunk : chunks)
        crc = joinCrc32(crc, chunk.crc, chunk.size);
    return crc;
}

std::string headerBytes(Kind kind)
{
    std::string bytes(magic);
    appendLittle(bytes, kind == Kind::Pack ? packVersion : referenceVersion);
    appendLittle(bytes, std::uint32_t(kind));
    return bytes;
}

std::string indexBytes(const std::vector<Chunk>& chunks, const Id& base)
{
    std::string bytes;
    bytes.reserve(chunks.size() * entrySize + trailerSize);
    std::uint64_t size = 0;
    for (const Chunk& chunk : chunks) {
        bytes.append({char(chunk.method), char(chunk.width), char(chunk.shift), 0});
        for (const std::uint32_t field : {chunk.size, chunk.storedSize, chunk.crc})
            appendLittle(bytes, field);
        appendLittle(bytes, chunk.baseOffset);
        size += chunk.size;
    }
    appendLittle(bytes, size);
    appendLittle(bytes, std::uint64_t(chunks.size()));
    appendId(bytes, base);
    appendLittle(bytes, updateCrc32(0, bytes));
    bytes += magic;
    return bytes;
}

std::string referenceBytes(const Reference& reference)
{
    std::string bytes = headerBytes(Kind::Reference);
    appendId(bytes, reference.id);
    appendLittle(bytes, reference.size);
    appendLittle(bytes, reference.crc);
    appendLittle(bytes, updateCrc32(0, bytes));
    return bytes;
}

Result<Kind> readHeader(ByteSource& file)
{
    const std::string header = CAIRN_TRY(file.readString(0, headerSize));
    const auto stated = loadLittle<std::uint32_t>(header, 8);
    const auto kind = loadLittle<std::uint32_t>(header, 12);
    if (header.starts_with(magic) && stated > packVersion)
        return fail(ErrorKind::Unsupported, file.path(), "it is a pack of version {}, which a later Cairn wrote",
                    stated);
    if (!header.starts_with(magic) || stated == 0 || kind > std::uint32_t(Kind::Reference))
        return corrupt(file.path(), "the header of the pack is damaged");
    return Kind(kind);
}

Result<Trailer> readTrailer(ByteSource& file)
{
    if (CAIRN_TRY(readHeader(file)) != Kind::Pack)
        return corrupt(file.path(), "it is a reference where a pack should be");
    CAIRN_TRY(requireRange(file, headerSize, trailerSize));
    const std::string bytes = CAIRN_TRY(file.readString(file.size() - trailerSize, trailerSize));
    if (!bytes.ends_with(magic))
        return truncated(file.path(), "the pack breaks off after {} bytes, without its index", file.size());
    return Trailer{loadLittle<std::uint64_t>(bytes), loadLittle<std::uint64_t>(bytes, 8), idAt(bytes, 16)};
}

Result<Index> readIndex(ByteSource& file)
{
    Trailer trailer = CAIRN_TRY(readTrailer(file));
    const auto damaged = [&] { return corrupt(file.path(), "the index of the pack is damaged"); };
    if (trailer.chunks > (file.size() - headerSize - trailerSize) / entrySize)
        return damaged();
    const std::uint64_t start = file.size() - trailerSize - trailer.chunks * entrySize;
    ByteReader in(file, start);
    std::vector<Chunk> chunks;
    std::uint32_t crc = 0;
    std::uint64_t offset = 0;
    std::uint64_t storedOffset = headerSize;
    while (chunks.size() < trailer.chunks) {
        const std::string_view entry = CAIRN_TRY(in.take(entrySize));
        crc = updateCrc32(crc, entry);
        const Chunk chunk{Method(entry[0]),
                          std::uint8_t(entry[1]),
                          std::uint8_t(entry[2]),
                          loadLittle<std::uint32_t>(entry, 4),
                          loadLittle<std::uint32_t>(entry, 8),
                          loadLittle<std::uint32_t>(entry, 12),
                          loadLittle<std::uint64_t>(entry, 16),
                          offset,
                          storedOffset};
        if (!isPossible(chunk, !trailer.base.empty()))
            return damaged();
        offset += chunk.size;
        storedOffset += chunk.storedSize;
        chunks.push_back(chunk);
    }
    crc = updateCrc32(crc, CAIRN_TRY(in.take(summedOfTrailer)));
    if (CAIRN_TRY(in.number<std::uint32_t>()) != crc || offset != trailer.size || storedOffset != start)
        return damaged();
    return Index{std::move(trailer), std::move(chunks)};
}

Result<Reference> readReference(ByteSource& file)
{
    const Kind kind = CAIRN_TRY(readHeader(file));
    const std::string bytes = CAIRN_TRY(file.readString(0, referenceSize));
    Reference reference{idAt(bytes, headerSize), loadLittle<std::uint64_t>(bytes, 32),
                        loadLittle<std::uint32_t>(bytes, 40)};
    if (kind != Kind::Reference || file.size() != referenceSize || referenceBytes(reference) != bytes)
        return corrupt(file.path(), "this reference to a pack is damaged");
    return reference;
}

Path storeOf(const Path& run)
{
    return run / ".cairn/packs";
}

Path fileOf(const Path& store, const Id& id)
{
    return store / (id + std::string(suffix));
}

} // namespace cairn::pack
