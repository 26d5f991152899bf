// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/wire.h"
#include "metrics/eventrecords.h"
#include "metrics/media.h"

namespace cairn {
namespace {

/// Walks events field by field, so that the media themselves are passed over.
class EventSampleFinder {
public:
    EventSampleFinder(ByteSource& source, std::vector<Sample>& samples)
        : m_source(source)
        , m_in(source)
        , m_samples(samples)
    {
    }

    Result<> find(const Task& task)
    {
        while (m_in.remaining() >= recordHeaderSize) {
            CAIRN_TRY(task.check());
            const std::uint64_t start = m_in.position();
            const auto length = eventLengthIn(CAIRN_TRY(m_in.take(recordHeaderSize)));
            if (!length)
                return corrupt(m_in.path(), "the record at byte {} is damaged, and nothing after it can be read",
                               start);
            if (!isWholeRecord(*length, m_in))
                break; // still being written
            CAIRN_TRY(readEvent(m_in.position() + *length));
            CAIRN_TRY(m_in.skip(recordFooterSize));
        }
        return {};
    }

private:
    using Visitor = std::function<Result<>(const WireField&)>;

    /// Visits the fields of that number in a message.
    Result<> within(const WireField& outer, std::uint64_t number, const Visitor& visit)
    {
        return forEachField(m_in, outer.end(), [&](const WireField& field) {
            return field.number == number && field.hasBytes ? visit(field) : Result<>();
        });
    }

    Result<> readName(const WireField& field, std::string& name)
    {
        constexpr std::uint64_t longestName = 1024;
        name = CAIRN_TRY(m_in.take(std::min(field.value, longestName)));
        return {};
    }

    Result<> readEvent(std::uint64_t end)
    {
        enum { Step = 2, Summary = 5, ValueOfSummary = 1 };
        m_step = 0;
        return forEachField(m_in, end, [&](const WireField& field) -> Result<> {
            if (field.number == Step && !field.hasBytes)
                m_step = std::int64_t(field.value);
            if (field.number != Summary)
                return {};
            return within(field, ValueOfSummary, [&](const WireField& value) { return readValue(value); });
        });
    }

    Result<> readValue(const WireField& value)
    {
        enum { Tag = 1, Image = 4, Audio = 6, Tensor = 8, Metadata = 9, Encoded = 4, Strings = 8 };
        std::string tag;
        std::string plugin;
        std::vector<WireField> pieces;
        bool isEncoded = false;
        const auto note = [&](const WireField& piece) {
            constexpr std::size_t mostPieces = 1024;
            if (pieces.size() < mostPieces)
                pieces.push_back(piece);
            return Result<>();
        };
        const auto readPlugin = [&](const WireField& data) {
            return within(data, 1, [&](const WireField& name) { return readName(name, plugin); });
        };
        CAIRN_TRY(forEachField(m_in, value.end(), [&](const WireField& field) -> Result<> {
            switch (field.hasBytes ? field.number : 0) {
            case Tag:
                return readName(field, tag);
            case Image:
            case Audio:
                isEncoded = true;
                return within(field, Encoded, note);
            case Tensor:
                return within(field, Strings, note);
            case Metadata:
                return within(field, 1, readPlugin);
            default:
                return {};
            }
        }));
        if (pieces.empty())
            return {};
        if (!plugin.empty()) // writers may name it only the first time
            m_plugins[tag] = plugin;
        return add(tag, isEncoded ? "encoded" : m_plugins[tag], pieces);
    }

    /// A tensor of images begins with their width and height, and one of sounds has a label after each.
    Result<> add(std::string tag, std::string_view plugin, const std::vector<WireField>& pieces)
    {
        constexpr std::string_view textSuffix = "/text_summary";
        tag.resize(tag.size() - (tag.ends_with(textSuffix) ? textSuffix.size() : 0));
        const bool isText = plugin == "text";
        const bool isSettings = isText && isOneOf(tag, {"args", "model_config", "config", "hyperparameters"});
        if (isSettings || !isOneOf(plugin, {"text", "images", "audio", "encoded"}))
            return {};
        std::vector<Sample> found;
        for (std::size_t i = plugin == "images" ? 2 : 0; i < pieces.size(); i += plugin == "audio" ? 2 : 1) {
            Sample sample{
                .tag = tag, .step = m_step, .file = m_in.path(), .offset = pieces[i].start, .bytes = pieces[i].value};
            const std::string head =
                isText ? "" : CAIRN_TRY(m_source.readString(sample.offset, std::min<std::uint64_t>(sample.bytes, 4)));
            if (isText)
                std::tie(sample.kind, sample.extension) = std::pair(SampleKind::Text, "txt");
            else if (head == "RIFF")
                std::tie(sample.kind, sample.extension) = std::pair(SampleKind::Audio, "wav");
            else if (head == "GIF8")
                sample.extension = "gif";
            else
                sample.extension = head.starts_with("\xff\xd8") ? "jpg" : "png";
            found.push_back(std::move(sample));
        }
        for (std::size_t i = 0; i < found.size(); ++i) {
            found[i].tag += found.size() > 1 ? fmt::format("/{}", i) : "";
            m_samples.push_back(std::move(found[i]));
        }
        return {};
    }

    ByteSource& m_source;
    ByteReader m_in;
    std::vector<Sample>& m_samples;
    std::map<std::string, std::string> m_plugins; ///< by tag
    std::int64_t m_step = 0;
};

} // namespace

Result<> findEventSamples(ByteSource& source, std::vector<Sample>& samples, const Task& task)
{
    return EventSampleFinder(source, samples).find(task);
}

} // namespace cairn
