// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "metrics/media.h"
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

/// What the rows of a log are read into.
struct WandbRows {
    RowTable table;
    std::vector<std::string> mediaFiles;
};

/// A value is JSON, which names a file or a list of them in quotes.
std::optional<double> readItemValue(std::string_view json, std::vector<std::string>& mediaFiles)
{
    if (!contains(json, "\"media/"))
        return parseNumber(replaceAll(json, "\"", ""));
    for (const std::string_view text : split(json, '"')) {
        if (text.starts_with("media/"))
            mediaFiles.emplace_back(text);
    }
    return std::nullopt;
}

std::pair<std::string, std::optional<double>> readItem(pbf_reader item, std::vector<std::string>& mediaFiles)
{
    std::string key;
    std::optional<double> value;
    while (item.next()) {
        if (item.wire_type() != message || (item.tag() > 2 && item.tag() != 16))
            item.skip();
        else if (item.tag() == 16)
            value = readItemValue(item.get_string(), mediaFiles);
        else
            key.append(key.empty() ? "" : "/").append(item.get_string());
    }
    return {key, value};
}

void addRow(pbf_reader row, WandbRows& rows)
{
    RowTable& table = rows.table;
    std::map<std::string, std::optional<double>> items;
    while (row.next(1, message))
        items.insert(readItem(row.get_message(), rows.mediaFiles));
    // An image or a table is a group of keys with a `_type`. Its size and its width are no metrics.
    const auto isOfMedia = [&](const std::string& key) {
        constexpr std::size_t longestName = 1024;
        for (std::size_t slash = key.find('/'); slash < longestName; slash = key.find('/', slash + 1)) {
            if (items.contains(key.substr(0, slash) + "/_type"))
                return true;
        }
        return false;
    };
    table.startRow();
    for (const auto& [key, value] : items) {
        const bool isInternal = key.starts_with('_') && key != "_step" && key != "_timestamp";
        if (value && !isInternal && !isOfMedia(key))
            table.set(table.column(key), *value);
    }
}

/// Returns false if it is not a well-formed record.
bool addRecord(const std::string& bytes, WandbRows& rows)
{
    try {
        for (pbf_reader record(bytes); record.next(2, message);)
            addRow(record.get_message(), rows);
        return true;
    } catch (const protozero::exception&) {
        return false;
    }
}

/// Returns where the first damage is, if there is any.
Result<std::optional<std::uint64_t>> readWandbRows(ByteSource& source, WandbRows& rows, const Task& task)
{
    if (source.size() >= headerSize && !CAIRN_TRY(source.head(4)).starts_with(":W&B"))
        return corrupt(source.path(), "it does not begin as a W&B log does");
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
        if (record && (chunk[0] == Whole || chunk[0] == Last) && !addRecord(*std::exchange(record, std::nullopt), rows))
            firstDamage = firstDamage.value_or(start);
    }
    return firstDamage;
}

} // namespace

Result<WandbMedia> readWandbMedia(ByteSource& source, const Task& task)
{
    WandbRows rows;
    CAIRN_TRY(readWandbRows(source, rows, task));
    return WandbMedia{rows.table.stepsBy("_step"), std::move(rows.mediaFiles)};
}

Result<History> readWandbLog(ByteSource& source, const Task& task)
{
    WandbRows rows;
    const auto firstDamage = CAIRN_TRY(readWandbRows(source, rows, task));
    // The trainer's own step, where it logs one, is what its checkpoints are named by; `_step` counts calls.
    History history = CAIRN_TRY(std::move(rows.table).finish(source.path()));
    if (firstDamage)
        history.problems.push_back(
            {ErrorKind::Corrupt, source.path(),
             fmt::format("the records near byte {} are damaged, and were left out", *firstDamage)});
    return history;
}

} // namespace cairn
