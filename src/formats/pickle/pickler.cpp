// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/pickler.h"

#include "base/bytereader.h"
#include "formats/pickle/opcodes.h"

#include <algorithm>
#include <utility>

namespace cairn::pickle {
namespace {

constexpr int maxWrittenDepth = 400;

class Pickler {
public:
    Pickler(const Recipe& recipe, const StorageNamer& nameStorage)
        : m_recipe(recipe)
        , m_nameStorage(nameStorage)
    {
    }

    Result<std::string> run()
    {
        put(Op::Proto, std::uint8_t(std::max(m_recipe.root.pickle->protocol, 2)));
        CAIRN_TRY(write(m_recipe.root));
        put(Op::Stop);
        return std::move(m_out);
    }

private:
    void put(Op op) { m_out += char(op); }

    template <typename T>
    void put(Op op, T operand)
    {
        put(op);
        appendLittle(m_out, operand);
    }

    /// With the first operation if the length fits in 32 bits.
    void putSized(Op op, Op wide, std::string_view data)
    {
        if (std::in_range<std::uint32_t>(data.size()))
            put(op, std::uint32_t(data.size()));
        else
            put(wide, std::uint64_t(data.size()));
        m_out += data;
    }

    void remember(const Ref& ref)
    {
        put(Op::LongBinPut, m_nextMemo);
        m_memo[ref] = m_nextMemo++;
    }

    Result<> write(const Ref& ref)
    {
        if (const auto known = m_memo.find(ref); known != m_memo.end()) {
            put(Op::LongBinGet, known->second);
            return {};
        }
        if (++m_depth > maxWrittenDepth)
            return fail(ErrorKind::Unsupported, ref.pickle->source->path(), "its values nest too deeply to be written");
        CAIRN_TRY(writeNew(ref));
        --m_depth;
        return {};
    }

    Result<> writeNew(const Ref& ref)
    {
        const auto [kind, bits] = ref.value;
        switch (kind) {
        case Kind::None:
            put(Op::None);
            break;
        case Kind::Bool:
            put(bits != 0 ? Op::NewTrue : Op::NewFalse);
            break;
        case Kind::Int:
            writeInteger(bits);
            break;
        case Kind::Float:
            put(Op::BinFloat, __builtin_bswap64(bits));
            break;
        case Kind::BigInt:
        case Kind::Text:
        case Kind::Bytes:
        case Kind::Global:
            return writeBlob(ref);
        case Kind::Tuple:
        case Kind::FrozenSet:
            CAIRN_TRY(writeMarked(entriesOf(ref, ref.pickle->sequences[bits]),
                                  kind == Kind::Tuple ? Op::Tuple : Op::FrozenSet));
            remember(ref);
            break;
        case Kind::List:
            return writeFilled(ref, Op::EmptyList, Op::Appends);
        case Kind::Dict:
            return writeFilled(ref, Op::EmptyDict, Op::SetItems);
        case Kind::Set:
            return writeFilled(ref, Op::EmptySet, Op::AddItems);
        case Kind::Persistent:
            return writeStorage({ref.pickle, ref.pickle->sequences[bits][0]});
        case Kind::Object:
            return writeObject(ref);
        }
        return {};
    }

    void writeInteger(std::int64_t number)
    {
        if (std::in_range<std::int32_t>(number))
            return put(Op::BinInt, std::int32_t(number));
        put(Op::Long1, std::uint8_t(sizeof number));
        appendLittle(m_out, number);
    }

    Result<> writeBlob(const Ref& ref)
    {
        const Blob& blob = ref.pickle->blobs[ref.value.bits];
        const std::string data =
            blob.isLoaded() ? blob.data : CAIRN_TRY(ref.pickle->source->readString(blob.offset, blob.length));
        if (ref.value.kind == Kind::Global) {
            put(Op::Global);
            m_out += ref.pickle->globalLines.at(data);
        } else if (ref.value.kind == Kind::Text) {
            putSized(Op::BinUnicode, Op::BinUnicode8, data);
        } else if (ref.value.kind == Kind::BigInt) {
            data.size() < 256 ? put(Op::Long1, std::uint8_t(data.size())) : put(Op::Long4, std::uint32_t(data.size()));
            m_out += data;
        } else if (blob.spelling == Spelling::ByteArray) {
            put(Op::ByteArray8, blob.length);
            m_out += data;
        } else {
            putSized(blob.spelling == Spelling::Python2String ? Op::BinString : Op::BinBytes, Op::BinBytes8, data);
        }
        remember(ref);
        return {};
    }

    static std::vector<Ref> refsTo(const Ref& owner, std::span<const Value> values)
    {
        std::vector<Ref> refs(values.size());
        std::ranges::transform(values, refs.begin(), [&](Value value) { return Ref{owner.pickle, value}; });
        return refs;
    }

    std::vector<Ref> entriesOf(const Ref& owner, std::span<const Value> own) const
    {
        const auto replaced = m_recipe.entries.find(owner);
        return replaced == m_recipe.entries.end() ? refsTo(owner, own) : replaced->second;
    }

    Result<> writeMarked(const std::vector<Ref>& items, Op closing)
    {
        if (items.empty() && closing != Op::Tuple && closing != Op::FrozenSet)
            return {};
        put(Op::Mark);
        for (const Ref& item : items)
            CAIRN_TRY(write(item));
        put(closing);
        return {};
    }

    /// It is remembered before it is filled, since it may contain itself.
    Result<> writeFilled(const Ref& ref, Op opening, Op closing)
    {
        put(opening);
        remember(ref);
        return writeMarked(entriesOf(ref, ref.pickle->sequences[ref.value.bits]), closing);
    }

    Result<> writeObject(const Ref& ref)
    {
        const Object& object = *ref.pickle->object(ref.value);
        CAIRN_TRY(write({ref.pickle, object.callable}));
        CAIRN_TRY(write({ref.pickle, object.arguments}));
        if (object.keywords.kind != Kind::None) {
            CAIRN_TRY(write({ref.pickle, object.keywords}));
            put(Op::NewObjEx);
        } else {
            put(object.called ? Op::Reduce : Op::NewObj);
        }
        remember(ref);
        CAIRN_TRY(writeMarked(refsTo(ref, object.appended), Op::Appends));
        CAIRN_TRY(writeMarked(entriesOf(ref, object.assigned), Op::SetItems));
        if (object.state.kind != Kind::None) {
            CAIRN_TRY(write({ref.pickle, object.state}));
            put(Op::Build);
        }
        return {};
    }

    /// 'storage', class, key, location, count. The legacy format's sixth field is left out.
    Result<> writeStorage(const Ref& id)
    {
        const std::string key = CAIRN_TRY(m_nameStorage(id));
        const std::vector<Ref> fields = entriesOf(id, id.pickle->items(id.value));
        put(Op::Mark);
        for (std::size_t i = 0; i < std::min<std::size_t>(fields.size(), 5); ++i) {
            if (i == 2)
                putSized(Op::BinUnicode, Op::BinUnicode8, key);
            else
                CAIRN_TRY(write(fields[i]));
        }
        put(Op::Tuple);
        put(Op::BinPersId);
        return {};
    }

    const Recipe& m_recipe;
    const StorageNamer& m_nameStorage;
    std::string m_out;
    std::map<Ref, std::uint32_t> m_memo;
    std::uint32_t m_nextMemo = 0;
    int m_depth = 0;
};

} // namespace

Result<std::string> writePickle(const Recipe& recipe, const StorageNamer& nameStorage)
{
    return Pickler(recipe, nameStorage).run();
}

} // namespace cairn::pickle
