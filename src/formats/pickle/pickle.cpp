// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/pickle.h"

#include "base/bytereader.h"
#include "base/encoding.h"
#include "base/text.h"
#include "codec/decodedsource.h"
#include "formats/allowance.h"

#include <algorithm>
#include <utility>

namespace cairn::pickle {
namespace {

/// Protocol 2 stores bytes as UTF-8 text with one code point for each.
class Latin1Decoder final : public Decoder {
public:
    Latin1Decoder(SourcePtr text, std::uint64_t position)
        : m_text(std::move(text))
        , m_reader(*m_text, position)
    {
    }

    std::unique_ptr<Decoder> clone() const override
    {
        return std::make_unique<Latin1Decoder>(m_text, m_reader.position());
    }

    Result<std::size_t> decode(MutableBytes out) override
    {
        std::size_t count = 0;
        while (count < out.size() && m_reader.remaining() > 0) {
            std::string text(CAIRN_TRY(m_reader.take(std::min(out.size() - count, m_reader.remaining()))));
            if (!endsWithWholeCharacter(text))
                text += CAIRN_TRY(m_reader.number<char>());
            const auto bytes = toLatin1(text);
            if (!bytes)
                return corrupt(m_text->path(), "the text that stands for bytes in its pickle is damaged");
            count += bytes->copy(out.data() + count, out.size() - count);
        }
        return count;
    }

private:
    /// Each is one or two bytes long.
    static bool endsWithWholeCharacter(std::string_view text)
    {
        return isUtf8(text.substr(text.size() - 1)) || (text.size() > 1 && isUtf8(text.substr(text.size() - 2)));
    }

    SourcePtr m_text;
    ByteReader m_reader;
};

/// About what a source takes, with its copy of the path and of each of the path's components.
std::uint64_t sourceBytes(const Path& path)
{
    return 256 + 2 * path.native().size() + 48 * std::uint64_t(std::ranges::count(path.native(), '/'));
}

Result<SourcePtr> openBlob(const SourcePtr& source, const Blob& blob, Kind kind, const Task& task)
{
    SourcePtr stored = blob.isLoaded() ? memorySource(blob.data, source->path())
                                       : CAIRN_TRY(sliceSource(source, blob.offset, blob.length));
    if (kind == Kind::Bytes)
        return stored;
    if (blob.isLoaded()) {
        std::string decoded(blob.length, '\0');
        decoded.resize(CAIRN_TRY(Latin1Decoder(stored, 0).decode(decoded)));
        return memorySource(std::move(decoded), source->path());
    }
    return decodedSource([stored] { return std::make_unique<Latin1Decoder>(stored, 0); }, source->path(), task);
}

} // namespace

std::optional<std::int64_t> Pickle::integer(Value value)
{
    return value.kind == Kind::Int || value.kind == Kind::Bool ? std::optional(value.bits) : std::nullopt;
}

std::optional<double> Pickle::number(Value value)
{
    if (value.kind == Kind::Float)
        return std::bit_cast<double>(value.bits);
    return value.kind == Kind::Int ? std::optional(double(value.bits)) : std::nullopt;
}

std::optional<std::string_view> Pickle::text(Value value) const
{
    if ((value.kind != Kind::Text && value.kind != Kind::Bytes) || !blobs[value.bits].isLoaded())
        return std::nullopt;
    return blobs[value.bits].data;
}

std::string_view Pickle::global(Value value) const
{
    return value.kind == Kind::Global ? blobs[value.bits].data : std::string_view();
}

std::span<const Value> Pickle::items(Value value) const
{
    if (isOneOf(maker(value), {"torch.Size", "builtins.set", "builtins.frozenset"}) && arguments(value).size() == 1)
        value = arguments(value)[0];
    if (value.kind == Kind::Tuple || value.kind == Kind::List || value.kind == Kind::Set
        || value.kind == Kind::FrozenSet)
        return sequences[value.bits];
    return {};
}

std::span<const Value> Pickle::entries(Value value) const
{
    if (value.kind == Kind::Dict)
        return sequences[value.bits];
    const Object* made = object(value);
    return made ? made->assigned : std::span<const Value>();
}

Value Pickle::get(Value value, std::string_view key) const
{
    const Object* made = object(value);
    for (const auto pairs : {entries(value), made ? entries(made->state) : std::span<const Value>()}) {
        for (std::size_t i = 0; i < pairs.size(); i += 2) {
            if (text(pairs[i]) == key)
                return pairs[i + 1];
        }
    }
    return {};
}

std::size_t Pickle::searchLength(Value value) const
{
    const Object* made = object(value);
    return (entries(value).size() + (made ? entries(made->state).size() : 0)) / 2;
}

const Object* Pickle::object(Value value) const
{
    return value.kind == Kind::Object ? &objects[value.bits] : nullptr;
}

std::string_view Pickle::maker(Value value) const
{
    const Object* made = object(value);
    return made ? global(made->callable) : std::string_view();
}

std::span<const Value> Pickle::arguments(Value value) const
{
    const Object* made = object(value);
    return made && made->arguments.kind == Kind::Tuple ? sequences[made->arguments.bits] : std::span<const Value>();
}

std::optional<Shape> Pickle::shape(Value value) const
{
    if ((value.kind != Kind::Tuple && value.kind != Kind::List && maker(value) != "torch.Size")
        || items(value).size() > maxRank)
        return std::nullopt;
    Shape sizes;
    for (const Value item : items(value)) {
        if (item.kind != Kind::Int)
            return std::nullopt;
        sizes.push_back(item.bits);
    }
    return sizes;
}

Result<SourcePtr> Pickle::bytes(Value value, Allowance& allowance, const Task& task) const
{
    CAIRN_TRY(allowance.spend(sourceBytes(source->path())));
    for (int wrappers = 0; wrappers < 2 && value.kind == Kind::Object; ++wrappers) {
        if (!isOneOf(maker(value), {"_codecs.encode", "builtins.bytes", "builtins.bytearray"}))
            return nullptr;
        if (arguments(value).empty())
            return memorySource({}, source->path());
        value = arguments(value)[0];
    }
    if (value.kind != Kind::Bytes && value.kind != Kind::Text)
        return nullptr;
    const Blob& blob = blobs[value.bits];
    SourcePtr& opened = openedBlobs[value.bits];
    if (!opened) {
        // A loaded blob is copied, and a decoded one holds on to a block.
        const std::uint64_t decodedBlock = value.kind == Kind::Text ? std::min(blob.length, MiB) : 0;
        CAIRN_TRY(allowance.spend(blob.isLoaded() ? blob.length : decodedBlock));
        opened = CAIRN_TRY(openBlob(source, blob, value.kind, task));
    }
    return opened;
}

} // namespace cairn::pickle
