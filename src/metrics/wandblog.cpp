// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "metrics/readers.h"
#include "metrics/rowtable.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

using protozero::pbf_reader;

constexpr std::uint64_t blockSize = 32768;
constexpr std::uint64_t headerSize = 7; // of the file, and of each chunk
constexpr std::uint64_t largestRecord = 64 * MiB;
constexpr auto message = protozero::pbf_wire_type::length_delimited;

enum ChunkType : char { Whole = 1, First, Middle, Last };

void addItem(pbf_reader item, RowTable& table)
{
    std::string key;
    std::optional<double> value;
    while (item.next()) {
        if (item.wire_type() != message || (item.tag() > 2 && item.tag() != 16))
            item.skip();
        else if (item.tag() == 16)
            value = parseNumber(replaceAll(item.get_string(), "\"", ""));
        else
            key.append(key.empty() ? "" : "/").append(item.get_string());
    }
    // Images and tables are nested keys with a size and a width, which are not metrics.
    const bool isMedia =
        containsAny(key, {"/_type"}) || isOneOf(key.substr(key.rfind('/') + 1), {"width", "height", "nrows", "ncols"});
    if (value && !isMedia && (key == "_step" || key == "_timestamp" || !key.starts_with('_')))
        table.set(table.column(key), *value);
}

/// Returns false if it is not a well-formed record.
bool addRecord(const std::string& bytes, RowTable& table)
{
    try {
        for (pbf_reader record(bytes); record.next(2, message);) {
            table.startRow();
            for (pbf_reader row = record.get_message(); row.next(1, message);)
                addItem(row.get_message(), table);
        }
        return true;
    } catch (const protozero::exception&) {
        return false;
    }
}

} // namespace

Result<History> readWandbLog(ByteSource& source, const Task& task)
{
    if (source.size() >= headerSize && !CAIRN_TRY(source.head(4)).starts_with(":W&B"))
        return corrupt(source.path(), "it does not begin as a W&B log does");
    RowTable table;
    std::optional<std::string> record; // none while passing over the rest of a damaged one
    std::optional<std::uint64_t> firstDamage;
    for (ByteReader in(source, headerSize); in.remaining() >= headerSize;) {
        CAIRN_TRY(task.check());
        const std::uint64_t start = in.position();
        const std::uint64_t room = blockSize - start % blockSize;
        if (room < headerSize) {
            CAIRN_TRY(in.skip(room));
            continue;
        }
        const auto crc = CAIRN_TRY(in.number<std::uint32_t>());
        const std::uint64_t length = CAIRN_TRY(in.number<std::uint16_t>());
        if (length >= in.remaining() && length + headerSize <= room)
            break; // still being written
        const std::string_view chunk =
            CAIRN_TRY(in.take(std::min({length + 1, room - 6, in.remaining()}))); // with its type
        if (updateCrc32(0, chunk) != crc) {
            if (crc != 0 || length != 0) // zeros are padding
                firstDamage = firstDamage.value_or(start);
            record.reset();
            CAIRN_TRY(in.skip(std::min(start + room - in.position(), in.remaining()))); // blocks stand alone
            continue;
        }
        if (chunk[0] == Whole || chunk[0] == First)
            record.emplace();
        if (record && record->size() < largestRecord)
            record->append(chunk.substr(1));
        if (record && (chunk[0] == Whole || chunk[0] == Last)
            && !addRecord(*std::exchange(record, std::nullopt), table))
            firstDamage = firstDamage.value_or(start);
    }
    // The trainer's own step, where it logs one, is what its checkpoints are named by; `_step` counts calls.
    History history = CAIRN_TRY(std::move(table).finish(source.path()));
    if (firstDamage)
        history.problems.push_back(
            {ErrorKind::Corrupt, source.path(),
             fmt::format("the records near byte {} are damaged, and were left out", *firstDamage)});
    return history;
}

} // namespace cairn
