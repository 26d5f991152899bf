// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/buffer.h"
#include "base/bytereader.h"
#include "base/text.h"
#include "codec/checksums.h"
#include "formats/foreign.h"
#include "formats/readers.h"
#include "formats/sstable.h"

#include <protozero/pbf_reader.hpp>

#include <array>

namespace cairn {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::tag_and_type;

// By TensorFlow's number.
constexpr auto bundleTypes = std::to_array<std::string_view>({
    "invalid",         "float32",   "float64", "int32",       "uint8",         "int16",           "int8",
    "string",          "complex64", "int64",   "bool",        "qint8",         "quint8",          "qint32",
    "bfloat16",        "qint16",    "quint16", "uint16",      "complex128",    "float16",         "resource",
    "variant",         "uint32",    "uint64",  "float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e4m3b11fnuz",
    "float8_e5m2fnuz", "int4",      "uint4",
});

/// Where a part of a partitioned variable lies along one axis. A length of -1 is all of it.
struct Extent {
    std::int64_t start = 0;
    std::int64_t length = -1;
};

struct BundleEntry {
    std::uint64_t type = 0;
    Shape shape;
    std::uint64_t shard = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
    std::vector<std::vector<Extent>> slices;
};

/// The first two numbers in each of the messages that `list` has under that field.
std::vector<Extent> extentsIn(pbf_reader list, protozero::pbf_tag_type field)
{
    std::vector<Extent> extents;
    while (list.next(field, pbf_wire_type::length_delimited) && extents.size() <= maxRank) {
        Extent& extent = extents.emplace_back();
        for (pbf_reader numbers = list.get_message(); numbers.next();) {
            if (numbers.wire_type() != pbf_wire_type::varint)
                numbers.skip();
            else if (numbers.tag() == 1)
                extent.start = numbers.get_int64();
            else
                extent.length = numbers.get_int64();
        }
    }
    return extents;
}

/// The numbers of the fields are those of tensor_bundle.proto.
BundleEntry parseEntry(const std::string& bytes)
{
    BundleEntry entry;
    for (pbf_reader message(bytes); message.next();) {
        switch (message.tag_and_type()) {
        case tag_and_type(1, pbf_wire_type::varint):
            entry.type = message.get_uint64();
            break;
        case tag_and_type(2, pbf_wire_type::length_delimited):
            for (const Extent size : extentsIn(message.get_message(), 2))
                entry.shape.push_back(size.start);
            break;
        case tag_and_type(3, pbf_wire_type::varint):
            entry.shard = message.get_uint64();
            break;
        case tag_and_type(4, pbf_wire_type::varint):
            entry.offset = message.get_uint64();
            break;
        case tag_and_type(5, pbf_wire_type::varint):
            entry.size = message.get_uint64();
            break;
        case tag_and_type(6, pbf_wire_type::fixed32):
            entry.crc = message.get_fixed32();
            break;
        case tag_and_type(7, pbf_wire_type::length_delimited):
            entry.slices.push_back(extentsIn(message.get_message(), 1));
            break;
        default:
            message.skip();
        }
    }
    return entry;
}

/// In TensorFlow's ordered code, a number of n bytes begins with n ones, or zeros if it is negative.
void appendOrdered(std::string& key, std::int64_t number)
{
    const int bits = int(std::bit_width(std::uint64_t(number < 0 ? ~number : number)));
    const int bytes = std::min((bits + 7) / 7, 8);
    const std::uint64_t coded = std::uint64_t(number) ^ ((std::uint64_t(1) << bytes) - 1) << (7 * bytes);
    for (int byte = bytes - 1; byte >= 0; --byte)
        key += char(coded >> (8 * byte));
}

std::string keyOfSlice(const std::string& name, const std::vector<Extent>& extents)
{
    using namespace std::string_literals;
    std::string key = '\0' + name + "\0\1"s;
    key += extents.empty() ? "\0"s : std::string{'\1', char(extents.size())};
    for (const Extent extent : extents) {
        appendOrdered(key, extent.start);
        appendOrdered(key, extent.length);
    }
    return key;
}

/// The bytes of one entry, summed as they are read in order.
class BundleSource final : public ByteSource {
public:
    BundleSource(SourcePtr bytes, std::string name, std::uint32_t expected, std::uint32_t sumSoFar)
        : m_bytes(std::move(bytes))
        , m_name(std::move(name))
        , m_expected(expected)
        , m_sum(sumSoFar)
    {
    }

    const Path& path() const override { return m_bytes->path(); }
    std::uint64_t size() const override { return m_bytes->size(); }
    std::optional<std::uint64_t> offsetIn(const ByteSource& whole) override { return m_bytes->offsetIn(whole); }

    Result<> verify(Task& task) override
    {
        for (Buffer buffer; m_summed < size();) {
            CAIRN_TRY(read(m_summed, buffer.room(std::min(MiB, size() - m_summed))));
            CAIRN_TRY(task.check());
        }
        if (maskedCrc(m_sum) != m_expected)
            return corrupt(path(), "the CRC of '{}' does not match: its bytes changed after it was saved", m_name);
        return {};
    }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        CAIRN_TRY(m_bytes->read(offset, out));
        if (offset <= m_summed && offset + out.size() > m_summed) {
            m_sum = crc32c(out.subspan(m_summed - offset), m_sum);
            m_summed = offset + out.size();
        }
        return {};
    }

private:
    SourcePtr m_bytes;
    std::string m_name;
    std::uint32_t m_expected;
    std::uint32_t m_sum;
    std::uint64_t m_summed = 0;
};

class BundleReader {
public:
    BundleReader(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
        : m_parts(parts)
        , m_name(name)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read(ByteSource& index)
    {
        m_path = index.path();
        m_entries = CAIRN_TRY(readTable(index, m_allowance, m_task));
        if (!m_entries.contains(""))
            return fail(ErrorKind::Unsupported, m_path, "it is a table that TensorFlow's saver did not write");
        try {
            CAIRN_TRY(openShards());
            for (const auto& [key, value] : m_entries) {
                CAIRN_TRY(m_task.check());
                CAIRN_TRY(m_allowance.spend(KiB / 2 + 32 * value.size()));
                if (!key.empty() && key[0] != '\0') // those are the header, and the parts of variables
                    CAIRN_TRY(add(key, parseEntry(value)));
            }
        } catch (const protozero::exception&) {
            return corrupt(m_path, "its list of tensors is damaged");
        }
        m_contents.framework = Framework::TensorFlow;
        m_contents.isModel = true;
        return std::move(m_contents);
    }

private:
    Result<> openShards()
    {
        std::uint64_t count = 0;
        for (pbf_reader header(m_entries[""]); header.next();) {
            if (header.tag_and_type() == tag_and_type(1, pbf_wire_type::varint))
                count = header.get_uint64();
            else if (header.tag_and_type() == tag_and_type(2, pbf_wire_type::varint))
                m_isBigEndian = header.get_uint64() == 1;
            else
                header.skip();
        }
        const std::string_view prefix = std::string_view(m_name).substr(0, m_name.rfind('.'));
        for (std::uint64_t i = 0; i < count; ++i)
            m_shards.push_back(
                CAIRN_TRY(m_parts.open(fmt::format("{}.data-{:05}-of-{:05}", prefix, i, count), m_name)));
        for (const SourcePtr& shard : m_shards)
            m_storedBytes += shard->size();
        return {};
    }

    Result<SourcePtr> bytesOf(const BundleEntry& entry)
    {
        if (entry.shard >= m_shards.size())
            return corrupt(m_path, "its list of tensors is damaged");
        SourcePtr bytes = CAIRN_TRY(sliceSource(m_shards[entry.shard], entry.offset, entry.size));
        m_listedBytes += entry.size;
        if (m_listedBytes > m_storedBytes) // or a little data could be summed over and over
            return fail(ErrorKind::Unsupported, m_path, "its tensors overlap");
        return bytes;
    }

    Result<TensorPiece> pieceOf(const std::string& name, const BundleEntry& entry)
    {
        const auto source = std::make_shared<BundleSource>(CAIRN_TRY(bytesOf(entry)), name, entry.crc, 0);
        m_contents.checked.push_back(source);
        return TensorPiece{source, 0, entry.shape, {}, {}, (entry.shard << 42) + entry.offset, m_isBigEndian};
    }

    /// Strings are not listed, but the object graph is one. Their lengths are summed as 32-bit numbers.
    Result<> checkStrings(const std::string& name, const BundleEntry& entry)
    {
        const SourcePtr bytes = CAIRN_TRY(bytesOf(entry));
        ByteReader in(*bytes);
        std::uint32_t sum = 0;
        for (std::uint64_t i = checkedElements(entry.shape).value_or(0); i > 0; --i) {
            std::string length;
            appendLittle(length, std::uint32_t(CAIRN_TRY(in.varint())));
            sum = crc32c(length, sum);
        }
        const SourcePtr rest = CAIRN_TRY(sliceSource(bytes, in.position(), in.remaining()));
        m_contents.checked.push_back(std::make_shared<BundleSource>(rest, name, entry.crc, sum));
        return {};
    }

    Result<Tensor> denseOf(const std::string& name, DType dtype, const BundleEntry& entry)
    {
        Tensor tensor = CAIRN_TRY(denseTensor(name, dtype, CAIRN_TRY(pieceOf(name, entry))));
        if (tensor.bytes() != entry.size)
            return corrupt(m_path, "the shape of tensor '{}' does not match the length of its data", name);
        return tensor;
    }

    Result<Tensor> partitioned(const std::string& name, DType dtype, const BundleEntry& entry)
    {
        Tensor tensor{.name = name, .dtype = dtype, .shape = entry.shape};
        std::uint64_t elements = 0;
        for (const std::vector<Extent>& extents : entry.slices) {
            CAIRN_TRY(m_allowance.spend(KiB / 2 + name.size()));
            const auto found = m_entries.find(keyOfSlice(name, extents));
            if (found == m_entries.end())
                break;
            Tensor part = CAIRN_TRY(denseOf(name, dtype, parseEntry(found->second)));
            TensorPiece& piece = tensor.pieces.emplace_back(std::move(part.pieces[0]));
            for (const Extent extent : extents)
                piece.origin.push_back(extent.start);
            if (!liesWithin(piece, tensor.shape))
                return corrupt(m_path, "a part of tensor '{}' lies outside it", name);
            elements += part.elements();
        }
        if (elements < checkedElements(tensor.shape).value_or(UINT64_MAX))
            return corrupt(m_path, "part of tensor '{}' is stored nowhere", name);
        return tensor;
    }

    Result<> add(const std::string& name, const BundleEntry& entry)
    {
        const std::string type =
            entry.type < bundleTypes.size() ? std::string(bundleTypes[entry.type]) : fmt::format("type {}", entry.type);
        if (const auto dtype = dtypeNamed(type)) {
            return m_allowance.addTensor(
                m_contents,
                CAIRN_TRY(entry.slices.empty() ? denseOf(name, *dtype, entry) : partitioned(name, *dtype, entry)));
        }
        if (type == "variant" || !entry.slices.empty()) { // the state of an iterator, for one
            CAIRN_TRY(bytesOf(entry));
            return {};
        }
        if (type == "string")
            return checkStrings(name, entry);
        TensorPiece piece = CAIRN_TRY(pieceOf(name, entry));
        piece.shape = {std::int64_t(entry.size)};
        return m_allowance.addTensor(m_contents, CAIRN_TRY(encodedTensor(name, type, entry.shape, std::move(piece))));
    }

    Parts& m_parts;
    const std::string& m_name;
    Allowance& m_allowance;
    const Task& m_task;
    Path m_path;
    std::map<std::string, std::string> m_entries;
    std::vector<SourcePtr> m_shards;
    std::uint64_t m_storedBytes = 0;
    std::uint64_t m_listedBytes = 0;
    bool m_isBigEndian = false;
    Contents m_contents{"tensorflow"};
};

} // namespace

Result<Contents> readBundle(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const SourcePtr index = CAIRN_TRY(parts.open(name, name));
    allowance.admit(*index);
    // Its first key is empty, and its header follows. Other programs have files of that extension too.
    const std::string head = CAIRN_TRY(index->head(4));
    const bool beginsAsBundle = head.size() == 4 && head[0] == 0 && head[1] == 0 && head[3] == '\x08';
    if (!beginsAsBundle && !CAIRN_TRY(endsAsTable(*index)))
        return unrecognised(*index, task);
    return BundleReader(parts, name, allowance, task).read(*index);
}

} // namespace cairn
