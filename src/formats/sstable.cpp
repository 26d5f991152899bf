// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/sstable.h"

#include "base/bytereader.h"
#include "codec/checksums.h"

namespace cairn {
namespace {

using TableEntries = std::map<std::string, std::string>;

constexpr std::uint64_t tableFooterSize = 48;
constexpr std::uint64_t tableMagic = 0xdb4775248b80fb57;

/// The block whose place is next in `handle`, less the list of restart points at its end.
Result<SourcePtr> readBlock(ByteSource& table, ByteReader& handle, Allowance& allowance)
{
    constexpr std::uint64_t trailerSize = 5; // how it is compressed, and its CRC
    const std::uint64_t offset = CAIRN_TRY(handle.varint());
    const std::uint64_t size = CAIRN_TRY(handle.varint());
    if (size < 4 || size > maxHeaderBytes || !requireRange(table, offset, size + trailerSize))
        return corrupt(table.path(), "its list of blocks is damaged");
    CAIRN_TRY(allowance.spend(2 * size));
    std::string block = CAIRN_TRY(table.readString(offset, size + trailerSize));
    if (maskedCrc(crc32c(Bytes(block).first(size + 1))) != loadLittle<std::uint32_t>(block, size + 1))
        return corrupt(table.path(), "the CRC of the block at byte {} does not match", offset);
    if (block[size] != 0)
        return fail(ErrorKind::Unsupported, table.path(), "it is compressed with Snappy, as before TensorFlow 1.1");
    const std::uint64_t restartBytes = 4 + 4 * std::uint64_t(loadLittle<std::uint32_t>(block, size - 4));
    block.resize(size - std::min(size, restartBytes));
    return memorySource(std::move(block), table.path());
}

/// Each key shares some bytes with the one before it.
Result<> addEntries(ByteSource& block, TableEntries& entries, Allowance& allowance)
{
    std::string key;
    for (ByteReader in(block); in.remaining() > 0;) {
        const std::uint64_t shared = CAIRN_TRY(in.varint());
        const std::uint64_t own = CAIRN_TRY(in.varint());
        const std::uint64_t valueSize = CAIRN_TRY(in.varint());
        if (shared > key.size())
            return corrupt(block.path(), "its list of keys is damaged");
        key.resize(shared);
        key += CAIRN_TRY(in.take(own));
        CAIRN_TRY(allowance.spend(key.size() + 3 * Allowance::nodeOverhead));
        entries[key] = CAIRN_TRY(in.take(valueSize));
    }
    return {};
}

} // namespace

Result<bool> endsAsTable(ByteSource& source)
{
    if (source.size() < tableFooterSize)
        return false;
    return loadLittle<std::uint64_t>(CAIRN_TRY(source.readString(source.size() - 8, 8))) == tableMagic;
}

Result<TableEntries> readTable(ByteSource& source, Allowance& allowance, const Task& task)
{
    if (!CAIRN_TRY(endsAsTable(source)))
        return truncated(source.path(), "it ends after {} bytes, before its list of blocks", source.size());
    ByteReader footer(source, source.size() - tableFooterSize);
    CAIRN_TRY(readBlock(source, footer, allowance)); // the list of filters, of which TensorFlow has none
    TableEntries blocks;
    CAIRN_TRY(addEntries(*CAIRN_TRY(readBlock(source, footer, allowance)), blocks, allowance));
    TableEntries entries;
    for (const auto& [lastKey, place] : blocks) {
        CAIRN_TRY(task.check());
        const SourcePtr handle = memorySource(place, source.path());
        ByteReader in(*handle);
        CAIRN_TRY(addEntries(*CAIRN_TRY(readBlock(source, in, allowance)), entries, allowance));
    }
    return entries;
}

} // namespace cairn
