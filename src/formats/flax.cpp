// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/readers.h"
#include "formats/sources.h"
#include "formats/tensorreader.h"

namespace cairn {
namespace {

/// The start of one msgpack item.
struct PackedItem {
    enum class Kind { Plain, Text, Binary, List, Map, Extension };

    Kind kind = Kind::Plain;
    std::uint64_t length = 0; ///< in bytes, items or pairs
    Scalar value;             ///< of a plain item
};

/// Streams the file, since msgpack's libraries want all of it in memory.
class FlaxReader {
public:
    FlaxReader(const SourcePtr& source, Allowance& allowance, const Task& task)
        : m_source(source)
        , m_in(*source)
        , m_allowance(allowance)
        , m_task(task)
    {
    }

    Result<Contents> read()
    {
        const Result<> outcome = readTree({}, 0);
        // Other programs write msgpack too, and a few bytes of any file may look like it.
        const bool isFlax = m_sawArray || (extensionOf(nameOf(m_in.path())) == "msgpack" && !outcome);
        if (!isFlax && (outcome || outcome.failedAs(ErrorKind::Corrupt)))
            return fail(ErrorKind::Unsupported, m_in.path(), "it looks like msgpack, but has none of Flax's arrays");
        CAIRN_TRY(outcome);
        if (m_in.remaining() > 0)
            return corrupt(m_in.path(), "{} bytes at its end belong to nothing", m_in.remaining());
        m_contents.framework = Framework::Jax;
        return std::move(m_contents);
    }

private:
    using Kind = PackedItem::Kind;

    static constexpr int deepest = 100;
    static constexpr std::uint64_t longestText = 64 * KiB;
    static constexpr std::uint8_t arrayExtension = 1;
    static constexpr std::uint8_t scalarExtension = 3;

    Failure damaged() const { return corrupt(m_in.path(), "its msgpack is damaged before byte {}", m_in.position()); }

    Result<std::uint64_t> bigEndian(unsigned bytes)
    {
        std::uint64_t value = 0;
        for (const char byte : CAIRN_TRY(m_in.take(bytes)))
            value = value << 8 | static_cast<unsigned char>(byte);
        return value;
    }

    Result<PackedItem> sized(Kind kind, unsigned lengthBytes)
    {
        const std::uint64_t length = CAIRN_TRY(bigEndian(lengthBytes));
        return PackedItem{kind, length};
    }

    Result<Scalar> number(unsigned tag)
    {
        const unsigned bytes = 1U << (tag & 3);
        const std::uint64_t bits = CAIRN_TRY(bigEndian(bytes));
        if (tag == 0xca)
            return Scalar(double(std::bit_cast<float>(std::uint32_t(bits))));
        if (tag == 0xcb)
            return Scalar(std::bit_cast<double>(bits));
        if (tag <= 0xcf)
            return bits >> 63 ? Scalar(double(bits)) : Scalar(std::int64_t(bits));
        const unsigned unused = 64 - 8 * bytes;
        return Scalar(std::int64_t(bits << unused) >> unused);
    }

    Result<PackedItem> next()
    {
        CAIRN_TRY(m_allowance.work());
        const unsigned tag = CAIRN_TRY(m_in.number<std::uint8_t>());
        if (tag < 0x80 || tag >= 0xe0)
            return PackedItem{.value = std::int64_t(std::int8_t(tag))};
        if (tag < 0x90)
            return PackedItem{Kind::Map, tag & 15};
        if (tag < 0xa0)
            return PackedItem{Kind::List, tag & 15};
        if (tag < 0xc0)
            return PackedItem{Kind::Text, tag & 31};
        if (tag == 0xc0)
            return PackedItem();
        if (tag == 0xc1)
            return damaged();
        if (tag <= 0xc3)
            return PackedItem{.value = tag == 0xc3};
        if (tag <= 0xc6)
            return sized(Kind::Binary, 1U << (tag - 0xc4));
        if (tag <= 0xc9)
            return sized(Kind::Extension, 1U << (tag - 0xc7));
        if (tag <= 0xd3) {
            Scalar value = CAIRN_TRY(number(tag));
            return PackedItem{.value = std::move(value)};
        }
        if (tag <= 0xd8)
            return PackedItem{Kind::Extension, 1U << (tag - 0xd4)};
        if (tag <= 0xdb)
            return sized(Kind::Text, 1U << (tag - 0xd9));
        return sized(tag <= 0xdd ? Kind::List : Kind::Map, 2U << (tag & 1));
    }

    /// A number, or the start of a text.
    Result<Scalar> scalarOf(const PackedItem& item)
    {
        if (item.kind == Kind::Plain)
            return item.value;
        if (item.kind != Kind::Text && item.kind != Kind::Binary)
            return damaged();
        std::string text(CAIRN_TRY(m_in.take(std::min(item.length, longestText))));
        CAIRN_TRY(m_in.skip(item.length - text.size()));
        return Scalar(std::move(text));
    }

    Result<std::string> nextText() { return formatScalar(CAIRN_TRY(scalarOf(CAIRN_TRY(next())))); }

    Result<> readTree(const std::string& name, int depth)
    {
        CAIRN_TRY(m_task.check());
        CAIRN_TRY(m_allowance.work(name.size()));
        if (depth > deepest)
            return fail(ErrorKind::Unsupported, m_in.path(), "it is nested more than {} deep", deepest);
        const PackedItem item = CAIRN_TRY(next());
        if (item.kind == Kind::Extension)
            return readExtension(name, item.length);
        if (item.kind == Kind::Binary)
            return m_in.skip(item.length);
        if (item.kind == Kind::Plain || item.kind == Kind::Text)
            return m_allowance.addValue(m_contents, name, CAIRN_TRY(scalarOf(item)));

        const std::size_t firstTensor = m_contents.tensors.size();
        const std::size_t firstValue = m_contents.values.size();
        bool isChunked = false;
        for (std::uint64_t i = 0; i < item.length; ++i) {
            const std::string key = item.kind == Kind::Map ? CAIRN_TRY(nextText()) : std::to_string(i);
            isChunked = isChunked || key == "__msgpack_chunked_array__";
            CAIRN_TRY(readTree(joinName(name, key), depth + 1));
        }
        return isChunked ? joinChunks(name, firstTensor, firstValue) : Result<>();
    }

    /// An array is a list of its shape, the name of its dtype, and its bytes.
    Result<> readExtension(const std::string& name, std::uint64_t length)
    {
        const auto type = CAIRN_TRY(m_in.number<std::uint8_t>());
        if (type != arrayExtension && type != scalarExtension)
            return m_in.skip(length);
        const std::uint64_t end = m_in.position() + length;
        const PackedItem fields = CAIRN_TRY(next());
        const PackedItem sizes = CAIRN_TRY(next());
        if (fields.kind != Kind::List || fields.length != 3 || sizes.kind != Kind::List || sizes.length > maxRank)
            return damaged();
        Shape shape;
        for (std::uint64_t axis = 0; axis < sizes.length; ++axis) {
            const PackedItem size = CAIRN_TRY(next());
            shape.push_back(std::holds_alternative<std::int64_t>(size.value) ? std::get<std::int64_t>(size.value) : -1);
        }
        const std::string dtypeName = CAIRN_TRY(nextText()).substr(0, 40);
        const PackedItem data = CAIRN_TRY(next());
        const std::uint64_t start = m_in.position();
        if (data.kind != Kind::Binary || start + data.length != end)
            return damaged();
        m_sawArray = true;
        CAIRN_TRY(m_in.skip(data.length));

        const auto dtype = dtypeNamed(dtypeName);
        const TensorPiece piece{m_source, start, dtype ? shape : Shape{std::int64_t(data.length)}, {}, {}, start};
        Tensor tensor =
            CAIRN_TRY(dtype ? denseTensor(name, *dtype, piece) : encodedTensor(name, dtypeName, shape, piece));
        if (tensor.bytes() != data.length)
            return corrupt(m_in.path(), "the shape of tensor '{}' does not match the length of its data", name);
        if (const auto value = type == scalarExtension ? storedNumber(tensor) : std::nullopt)
            return m_allowance.addValue(m_contents, name, *value);
        return m_allowance.addTensor(m_contents, std::move(tensor));
    }

    /// An array of more than 1 GiB is stored as its shape and a list of flat chunks.
    Result<> joinChunks(const std::string& name, std::size_t firstTensor, std::size_t firstValue)
    {
        Shape shape;
        for (const StoredValue& stored : std::span(m_contents.values).subspan(firstValue)) {
            if (const auto* size = std::get_if<std::int64_t>(&stored.value))
                shape.push_back(*size);
        }
        std::vector<SourcePtr> chunks;
        for (const Tensor& chunk : std::span(m_contents.tensors).subspan(firstTensor)) {
            if (chunk.kind != TensorKind::Dense || chunk.pieces[0].source != m_source)
                return {}; // it stays a tree of its chunks
            chunks.push_back(CAIRN_TRY(sliceSource(m_source, chunk.pieces[0].offset, chunk.bytes())));
        }
        if (chunks.empty())
            return damaged();
        const Tensor first = m_contents.tensors[firstTensor];
        m_contents.tensors.resize(firstTensor);
        m_contents.values.resize(firstValue);
        const TensorPiece piece{joinedSource(std::move(chunks)), 0, shape, {}, {}, first.position()};
        return m_allowance.addTensor(m_contents, CAIRN_TRY(denseTensor(name, first.dtype, piece)));
    }

    const SourcePtr& m_source;
    ByteReader m_in;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents{"flax-msgpack"};
    bool m_sawArray = false;
};

} // namespace

bool looksLikeFlax(std::string_view head)
{
    // A map whose first key is a short, plain text. No pickle begins so.
    const auto byteAt = [&](std::size_t i) { return i < head.size() ? static_cast<unsigned char>(head[i]) : 0U; };
    const bool isSmallMap = byteAt(0) > 0x80 && byteAt(0) < 0x90;
    const std::size_t key = isSmallMap ? 1 : 3;
    const bool isShortText = byteAt(key) > 0xa0 && byteAt(key) < 0xc0;
    const std::string_view start = head.substr(std::min(head.size(), isShortText ? key + 1 : key + 2));
    const std::string_view text = start.substr(0, isShortText ? byteAt(key) & 31 : 32);
    return (isSmallMap || byteAt(0) == 0xde) && (isShortText || byteAt(key) == 0xd9) && !text.empty()
           && printable(text) == text;
}

Result<Contents> readFlax(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    return FlaxReader(source, allowance, task).read();
}

} // namespace cairn
