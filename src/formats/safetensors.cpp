// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/jsonvalues.h"
#include "formats/readers.h"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace cairn {
namespace {

constexpr std::string_view metadataKey = "__metadata__";

constexpr auto dtypes = std::to_array<std::pair<std::string_view, DType>>({
    {"F64", DType::Float64},
    {"F32", DType::Float32},
    {"F16", DType::Float16},
    {"BF16", DType::BFloat16},
    {"F8_E4M3", DType::Float8E4M3},
    {"F8_E5M2", DType::Float8E5M2},
    {"F8_E4M3FNUZ", DType::Float8E4M3Fnuz},
    {"F8_E5M2FNUZ", DType::Float8E5M2Fnuz},
    {"F8_E8M0", DType::Float8E8M0},
    {"I64", DType::Int64},
    {"I32", DType::Int32},
    {"I16", DType::Int16},
    {"I8", DType::Int8},
    {"U64", DType::UInt64},
    {"U32", DType::UInt32},
    {"U16", DType::UInt16},
    {"U8", DType::UInt8},
    {"BOOL", DType::Bool},
    {"C64", DType::Complex64},
});

struct HeaderEntry {
    std::string name;
    std::string dtype;
    std::optional<Shape> shape;
    std::optional<Shape> offsets;
};

/// Takes the header as a stream of events: a tree of it would need ten times the memory.
// NOLINTBEGIN(readability-identifier-naming): the library names these
class HeaderReader final : public Json::json_sax_t {
public:
    std::vector<HeaderEntry> entries;
    Contents contents{"safetensors"}; ///< with the metadata as its values

    explicit HeaderReader(Allowance& allowance)
        : m_allowance(allowance)
    {
    }

    bool start_object(std::size_t) override
    {
        if (++m_depth == 2 && m_name != metadataKey) {
            const std::uint64_t held = Allowance::heldBy(m_name) + Allowance::nodeOverhead;
            if (!m_allowance.spend(held) || !m_allowance.makeRoom(entries))
                return false;
            entries.push_back({m_name});
        }
        return m_depth < 16 && entries.size() <= maxTensors;
    }
    bool key(std::string& key) override
    {
        if (m_depth <= 2)
            (m_depth == 1 ? m_name : m_field) = key;
        return true;
    }
    bool start_array(std::size_t) override
    {
        if (m_numbers || m_depth < 2)
            return false;
        if (m_depth++ == 2 && m_name != metadataKey && (m_field == "shape" || m_field == "data_offsets"))
            m_numbers = &(m_field == "shape" ? entries.back().shape : entries.back().offsets).emplace();
        return m_depth < 16;
    }
    bool end_array() override
    {
        m_numbers = nullptr;
        return end_object();
    }
    bool end_object() override
    {
        --m_depth;
        return true;
    }
    bool string(std::string& text) override
    {
        if (m_depth == 2 && m_name == metadataKey)
            return m_allowance.addValue(contents, joinName(metadataKey, m_field), text).has_value();
        if (m_depth == 2 && m_name != metadataKey && m_field == "dtype")
            entries.back().dtype = text;
        return ignorable();
    }
    bool number_unsigned(std::uint64_t number) override
    {
        if (!m_numbers)
            return ignorable();
        if (!m_allowance.makeRoom(*m_numbers))
            return false;
        m_numbers->push_back(std::int64_t(number));
        return m_numbers->size() <= maxRank && m_numbers->back() >= 0;
    }
    bool null() override { return m_name == metadataKey || ignorable(); }
    bool boolean(bool) override { return ignorable(); }
    bool number_integer(std::int64_t) override { return ignorable(); }
    bool number_float(double, const std::string&) override { return ignorable(); }
    bool binary(binary_t&) override { return false; }
    bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

private:
    bool ignorable() const { return m_depth >= 2 && !m_numbers; }

    Allowance& m_allowance;
    int m_depth = 0;
    std::string m_name;
    std::string m_field;
    Shape* m_numbers = nullptr;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

std::string_view safetensorsNameOf(DType dtype)
{
    const auto* found = std::ranges::find(dtypes, dtype, &std::pair<std::string_view, DType>::second);
    return found == dtypes.end() ? std::string_view() : found->first;
}

bool looksLikeSafetensors(std::string_view head)
{
    if (head.size() <= 8 || head[8] != '{' || head.starts_with("PK\3\4") || head.starts_with("GGUF"))
        return false;
    // The upper bytes of the length are zero, which no text or other known header has there. A header of binary
    // numbers may, and its third may be 123, but no text follows that.
    const bool textFollows = head.size() == 9 || head[9] >= '\t';
    return loadLittle<std::uint32_t>(head, 4) == 0 && loadLittle<std::uint32_t>(head) >= 2 && textFollows;
}

Result<Contents> readSafetensors(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    const Path& path = source->path();
    const auto headerSize = loadLittle<std::uint64_t>(CAIRN_TRY(source->readString(0, 8)));
    CAIRN_TRY(requireRange(*source, 8, headerSize));
    if (headerSize > maxHeaderBytes)
        return fail(ErrorKind::Unsupported, path, "its header is larger than the limit of {} bytes", maxHeaderBytes);
    CAIRN_TRY(allowance.require(2 * headerSize)); // the text grows as it is read
    CAIRN_TRY(allowance.spend(headerSize));
    const std::string text = CAIRN_TRY(source->readString(8, headerSize));
    CAIRN_TRY(allowance.require(jsonScratchBytes(text)));
    HeaderReader header(allowance);
    if (!Json::sax_parse(text, &header)) {
        if (allowance.wasExceeded())
            return allowance.exceeded();
        if (header.entries.size() > maxTensors)
            return fail(ErrorKind::Unsupported, path, "it has more than {} tensors", maxTensors);
        return corrupt(path, "its safetensors header is damaged");
    }
    CAIRN_TRY(task.check());

    std::unordered_set<std::string_view> names;
    for (const HeaderEntry& entry : header.entries) {
        if (!entry.shape || !entry.offsets || entry.offsets->size() != 2 || entry.dtype.empty())
            return corrupt(path, "tensor '{}' lacks a dtype, a shape or its offsets", entry.name);
        if (!names.insert(entry.name).second)
            return corrupt(path, "tensor '{}' is listed twice", entry.name);
    }
    std::ranges::stable_sort(header.entries, {}, &HeaderEntry::offsets);
    const std::uint64_t start = 8 + headerSize;
    const std::uint64_t end = start + (header.entries.empty() ? 0 : header.entries.back().offsets->back());
    if (end > source->size())
        return truncated(path, "{} of its {} bytes are missing", end - source->size(), end);
    if (end < source->size())
        return corrupt(path, "{} bytes at its end belong to no tensor", source->size() - end);

    Contents contents = std::move(header.contents);
    CAIRN_TRY(allowance.makeRoom(contents.tensors, header.entries.size()));
    std::uint64_t offset = start;
    for (HeaderEntry& entry : header.entries) {
        const auto* dtype = std::ranges::find(dtypes, entry.dtype, &std::pair<std::string_view, DType>::first);
        if (start + entry.offsets->front() != offset)
            return corrupt(path, "tensor '{}' overlaps another, or leaves a gap before it", entry.name);
        const bool isKnown = dtype != dtypes.end();
        const Shape stored = isKnown ? *entry.shape : Shape{entry.offsets->back() - entry.offsets->front()};
        const TensorPiece piece{source, offset, stored, {}, {}, offset};
        Tensor tensor = CAIRN_TRY(isKnown ? denseTensor(entry.name, dtype->second, piece)
                                          : encodedTensor(entry.name, lowered(entry.dtype), *entry.shape, piece));
        CAIRN_TRY(allowance.addTensor(contents, std::move(tensor)));
        offset += contents.tensors.back().bytes();
        if (start + entry.offsets->back() != offset)
            return corrupt(path, "the shape of tensor '{}' does not match the length of its data", entry.name);
    }
    return contents;
}

} // namespace cairn
