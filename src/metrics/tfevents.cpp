// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "metrics/eventrecords.h"
#include "metrics/readers.h"

#include <protozero/pbf_reader.hpp>

namespace cairn {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

constexpr std::uint64_t largestRead = 16 * MiB; // a larger record is an image or a graph
constexpr auto nested = pbf_wire_type::length_delimited;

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

/// Follows fields of these numbers from each message into the next. Empty if one is absent.
pbf_reader descend(pbf_reader message, std::initializer_list<std::uint32_t> fields)
{
    for (const std::uint32_t field : fields)
        message = message.next(field, nested) ? message.get_message() : pbf_reader();
    return message;
}

Scalar settingIn(pbf_reader value)
{
    if (!value.next())
        return {};
    switch (value.tag_and_type()) {
    case tag_and_type(2, pbf_wire_type::fixed64): {
        const double number = value.get_double();
        const auto whole = wholeNumber(number);
        return whole ? Scalar(*whole) : Scalar(number);
    }
    case tag_and_type(3, nested):
        return value.get_string();
    case tag_and_type(4, pbf_wire_type::varint):
        return value.get_uint64() != 0;
    default:
        return {};
    }
}

class EventReader {
public:
    History history;

    void addEvent(std::string_view payload)
    {
        std::int64_t step = 0;
        double time = 0;
        bool startsSession = false;
        pbf_reader summary;
        for (pbf_reader event(payload.data(), payload.size()); event.next();) {
            if (event.tag_and_type() == tag_and_type(2, pbf_wire_type::varint))
                step = event.get_int64();
            else if (event.tag_and_type() == tag_and_type(1, pbf_wire_type::fixed64))
                time = event.get_double();
            else if (event.tag_and_type() == tag_and_type(5, nested))
                summary = event.get_message();
            else if (event.tag_and_type() == tag_and_type(7, nested))
                startsSession = isStart(event.get_message());
            else
                event.skip();
        }
        if (startsSession)
            purgeFrom(double(step));
        if (summary && time > 0 && (history.times.empty() || history.times.back().step != double(step)))
            history.times.push_back({double(step), time});
        while (summary.next(1, nested))
            addValue(summary.get_message(), double(step));
    }

private:
    static bool isStart(pbf_reader sessionLog)
    {
        return sessionLog.next(1, pbf_wire_type::varint) && sessionLog.get_enum() == 1;
    }

    void purgeFrom(double step)
    {
        constexpr int mostPurges = 1000; // each goes through all the points
        if (++m_purges > mostPurges)
            return;
        history.cutAt(step);
        history.purgedFrom = std::min(step, history.purgedFrom.value_or(step));
    }

    void addValue(pbf_reader value, double step)
    {
        std::string tag;
        std::optional<double> number;
        pbf_reader metadata;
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
            case tag_and_type(9, nested):
                metadata = value.get_message();
                break;
            default:
                value.skip();
            }
        }
        if (tag.starts_with("_hparams_/"))
            return addHparams(tag, descend(metadata, {1, 2}));
        const bool isSummary = m_sessionHasEnded && m_summarised.erase(tag) > 0;
        if (!number || isSummary || tag == "hp_metric")
            return;
        (isOneOf(tag, {"epoch", "train/epoch"}) ? history.epochs : history.series[tag]).push_back({step, *number});
    }

    /// `add_hparams` lists some metrics, ends its session, and then logs each once more, at no real step.
    void addHparams(const std::string& tag, pbf_reader plugin)
    {
        m_sessionHasEnded = tag.ends_with("session_end_info");
        for (pbf_reader experiment = descend(plugin, {2}); experiment.next(5, nested);) {
            if (pbf_reader name = descend(experiment.get_message(), {1}); name.next(2, nested))
                m_summarised.insert(name.get_string());
        }
        if (tag.ends_with("session_start_info"))
            history.parameters.clear();
        for (pbf_reader session = descend(plugin, {3}); session.next(1, nested);) {
            const pbf_reader entry = session.get_message();
            if (pbf_reader key = entry; key.next(1, nested))
                history.parameters.push_back({key.get_string(), settingIn(descend(entry, {2}))});
        }
    }

    std::set<std::string> m_summarised;
    bool m_sessionHasEnded = false;
    int m_purges = 0;
};

} // namespace

Result<History> readEventLog(ByteSource& source, const Task& task)
{
    EventReader events;
    History& history = events.history;
    const auto note = [&](std::uint64_t at, std::string_view effect) {
        if (history.problems.empty())
            history.problems.push_back({ErrorKind::Corrupt, source.path(),
                                        fmt::format("the record at byte {} is damaged, and {}", at, effect)});
    };
    for (ByteReader in(source); in.remaining() >= recordHeaderSize;) {
        CAIRN_TRY(task.check());
        const std::uint64_t start = in.position();
        const auto stated = eventLengthIn(CAIRN_TRY(in.take(recordHeaderSize)));
        if (!stated) {
            note(start, "nothing after it can be read");
            break;
        }
        const std::uint64_t length = *stated;
        if (!isWholeRecord(length, in))
            break; // still being written
        if (length > largestRead) {
            CAIRN_TRY(in.skip(length + 4));
            continue;
        }
        const std::string_view record = CAIRN_TRY(in.take(length + 4));
        try {
            if (maskedCrc(crc32c(record.substr(0, length))) == loadLittle<std::uint32_t>(record, length))
                events.addEvent(record.substr(0, length));
            else
                note(start, "was left out");
        } catch (const protozero::exception&) {
            note(start, "was left out");
        }
    }
    history.settle();
    return std::move(history);
}

} // namespace cairn
