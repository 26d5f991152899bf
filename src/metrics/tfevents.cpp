// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "metrics/readers.h"

#include <protozero/pbf_reader.hpp>

namespace cairn {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr std::uint64_t recordHeaderSize = 12;
constexpr std::uint64_t largestRead = 16 * MiB; // a larger record is an image or a graph
constexpr auto nested = pbf_wire_type::length_delimited;

std::uint32_t maskedCrc(Bytes bytes)
{
    return std::rotr(crc32c(bytes), 15) + 0xa282ead8;
}

/// TensorFlow 2 writes a scalar as a tensor of one number.
std::optional<double> scalarIn(pbf_reader tensor)
{
    std::int32_t dtype = 0;
    std::string_view raw;
    std::optional<double> number;
    while (tensor.next()) {
        switch (tensor.tag_and_type()) {
        case tag_and_type(1, pbf_wire_type::varint):
            dtype = tensor.get_enum();
            break;
        case tag_and_type(5, pbf_wire_type::fixed32):
            number = tensor.get_float();
            break;
        case tag_and_type(6, pbf_wire_type::fixed64):
            number = tensor.get_double();
            break;
        case tag_and_type(4, nested):
        case tag_and_type(5, nested):
        case tag_and_type(6, nested): {
            const auto view = tensor.get_view();
            raw = {view.data(), view.size()};
            break;
        }
        default:
            tensor.skip();
        }
    }
    if (dtype == 1 && raw.size() == sizeof(float))
        return loadLittle<float>(raw);
    return dtype == 2 && raw.size() == sizeof(double) ? loadLittle<double>(raw) : number;
}

void addValue(pbf_reader value, double step, History& history)
{
    std::string tag;
    std::optional<double> number;
    while (value.next()) {
        switch (value.tag_and_type()) {
        case tag_and_type(1, nested):
            tag = value.get_string();
            break;
        case tag_and_type(2, pbf_wire_type::fixed32):
            number = value.get_float();
            break;
        case tag_and_type(8, nested):
            number = scalarIn(value.get_message());
            break;
        default:
            value.skip();
        }
    }
    if (!number || tag.starts_with("_hparams_/") || tag == "hp_metric")
        return;
    (isOneOf(tag, {"epoch", "train/epoch"}) ? history.epochs : history.series[tag]).push_back({step, *number});
}

void addEvent(std::string_view payload, History& history)
{
    std::int64_t step = 0;
    double time = 0;
    pbf_reader summary;
    for (pbf_reader event(payload.data(), payload.size()); event.next();) {
        if (event.tag_and_type() == tag_and_type(2, pbf_wire_type::varint))
            step = event.get_int64();
        else if (event.tag_and_type() == tag_and_type(1, pbf_wire_type::fixed64))
            time = event.get_double();
        else if (event.tag_and_type() == tag_and_type(5, nested))
            summary = event.get_message();
        else
            event.skip();
    }
    if (summary && time > 0 && (history.times.empty() || history.times.back().step != double(step)))
        history.times.push_back({double(step), time});
    while (summary.next(1, nested))
        addValue(summary.get_message(), double(step), history);
}

} // namespace

Result<History> readEventLog(ByteSource& source, const Task& task)
{
    History history;
    const auto note = [&](std::uint64_t at, std::string_view effect) {
        if (history.problems.empty())
            history.problems.push_back({ErrorKind::Corrupt, source.path(),
                                        fmt::format("the record at byte {} is damaged, and {}", at, effect)});
    };
    for (ByteReader in(source); in.remaining() >= recordHeaderSize;) {
        CAIRN_TRY(task.check());
        const std::uint64_t start = in.position();
        const std::string_view header = CAIRN_TRY(in.take(recordHeaderSize));
        const auto length = loadLittle<std::uint64_t>(header);
        if (maskedCrc(header.substr(0, 8)) != loadLittle<std::uint32_t>(header, 8)) {
            note(start, "nothing after it can be read");
            break;
        }
        if (in.remaining() < 4 || length > in.remaining() - 4)
            break; // still being written
        if (length > largestRead) {
            CAIRN_TRY(in.skip(length + 4));
            continue;
        }
        const std::string_view record = CAIRN_TRY(in.take(length + 4));
        try {
            if (maskedCrc(record.substr(0, length)) == loadLittle<std::uint32_t>(record, length))
                addEvent(record.substr(0, length), history);
            else
                note(start, "was left out");
        } catch (const protozero::exception&) {
            note(start, "was left out");
        }
    }
    history.settle();
    return history;
}

} // namespace cairn
