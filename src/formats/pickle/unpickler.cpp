// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/allowance.h"
#include "formats/pickle/opcodes.h"
#include "formats/pickle/pickle.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace cairn::pickle {
namespace {

constexpr std::uint64_t maxOpcodes = 100'000'000;
constexpr std::uint64_t largestLoadedBlob = 64 * KiB;
constexpr std::size_t longestGlobal = 1024;

/// Undoes the `\xNN`, `\uNNNN` and one-letter escapes of protocol 0. Text comes out as UTF-8.
std::string unescape(std::string_view line, bool isText)
{
    std::string result;
    for (std::size_t i = 0; i < line.size(); ++i) {
        std::uint32_t point = static_cast<unsigned char>(line[i]);
        if (point == '\\' && i + 1 < line.size()) {
            const char letter = line[++i];
            const std::size_t kind = std::string_view("xuUnrt").find(letter);
            if (kind < 3) {
                const std::string_view digits = line.substr(i + 1, std::size_t(2) << kind);
                std::from_chars(digits.data(), digits.data() + digits.size(), point, 16);
                i += digits.size();
            } else {
                point = static_cast<unsigned char>(kind < 6 ? "\n\r\t"[kind - 3] : letter);
            }
        }
        if (isText)
            appendUtf8(result, point);
        else
            result += static_cast<char>(point);
    }
    return result;
}

class Unpickler {
public:
    Unpickler(const SourcePtr& source, std::uint64_t offset, Allowance& allowance)
        : m_in(*source, offset)
        , m_allowance(allowance)
    {
        m_pickle.source = source;
    }

    Result<Pickle> run(const Task& task)
    {
        CAIRN_TRY(m_allowance.work(std::min(m_in.remaining(), 4 * KiB))); // a file may hold many small pickles
        for (std::uint64_t count = 1; count <= maxOpcodes; ++count) {
            if (count % 65536 == 0)
                CAIRN_TRY(task.check());
            const auto op = Op(CAIRN_TRY(m_in.number<unsigned char>()));
            if (op == Op::Stop) {
                m_pickle.root = CAIRN_TRY(pop());
                m_pickle.end = m_in.position();
                return std::move(m_pickle);
            }
            CAIRN_TRY(m_allowance.work());
            CAIRN_TRY(execute(op));
        }
        return fail(ErrorKind::Unsupported, m_in.path(), "its pickle has more than {} operations", maxOpcodes);
    }

private:
    Result<> execute(Op op)
    {
        switch (op) {
        case Op::Proto:
            m_pickle.protocol = CAIRN_TRY(m_in.number<std::uint8_t>());
            return {};
        case Op::Frame:
            return m_in.skip(8);
        case Op::Mark:
            CAIRN_TRY(m_allowance.makeRoom(m_marks));
            m_marks.push_back(m_stack.size());
            return {};
        case Op::Pop:
            return discard(available() == 0 ? marked() : 1);
        case Op::PopMark:
            return discard(marked());
        case Op::Dup:
            return push(CAIRN_TRY(top()));

        case Op::None:
            return push({});
        case Op::NewTrue:
            return push({Kind::Bool, 1});
        case Op::NewFalse:
            return push({Kind::Bool, 0});
        case Op::BinInt:
            return pushInteger<std::int32_t>();
        case Op::BinInt1:
            return pushInteger<std::uint8_t>();
        case Op::BinInt2:
            return pushInteger<std::uint16_t>();
        case Op::Long1:
            return pushLong(m_in.number<std::uint8_t>());
        case Op::Long4:
            return pushLong(m_in.number<std::uint32_t>());
        case Op::BinFloat:
            return pushBinaryFloat();
        case Op::Int:
        case Op::Long:
        case Op::Float:
            return pushDecimal(op);

        case Op::ShortBinUnicode:
            return pushBlob<std::uint8_t>(Kind::Text);
        case Op::BinUnicode:
            return pushBlob<std::uint32_t>(Kind::Text);
        case Op::BinUnicode8:
            return pushBlob<std::uint64_t>(Kind::Text);
        case Op::ShortBinString:
            return pushBlob<std::uint8_t>(Kind::Bytes, Spelling::Python2String);
        case Op::ShortBinBytes:
            return pushBlob<std::uint8_t>(Kind::Bytes);
        case Op::BinString:
            return pushBlob<std::uint32_t>(Kind::Bytes, Spelling::Python2String);
        case Op::BinBytes:
            return pushBlob<std::uint32_t>(Kind::Bytes);
        case Op::BinBytes8:
            return pushBlob<std::uint64_t>(Kind::Bytes);
        case Op::ByteArray8:
            return pushBlob<std::uint64_t>(Kind::Bytes, Spelling::ByteArray);
        case Op::String:
        case Op::Unicode:
            return pushEscaped(op == Op::Unicode);

        case Op::EmptyTuple:
            return collect(Kind::Tuple, 0);
        case Op::Tuple1:
            return collect(Kind::Tuple, 1);
        case Op::Tuple2:
            return collect(Kind::Tuple, 2);
        case Op::Tuple3:
            return collect(Kind::Tuple, 3);
        case Op::Tuple:
            return collect(Kind::Tuple, marked());
        case Op::EmptyList:
            return collect(Kind::List, 0);
        case Op::List:
            return collect(Kind::List, marked());
        case Op::EmptyDict:
            return collect(Kind::Dict, 0);
        case Op::Dict:
            return collect(Kind::Dict, marked());
        case Op::EmptySet:
            return collect(Kind::Set, 0);
        case Op::FrozenSet:
            return collect(Kind::FrozenSet, marked());
        case Op::Append:
            return extend(Kind::List, 1);
        case Op::Appends:
            return extend(Kind::List, marked());
        case Op::AddItems:
            return extend(Kind::Set, marked());
        case Op::SetItem:
            return extend(Kind::Dict, 2);
        case Op::SetItems:
            return extend(Kind::Dict, marked());

        case Op::Memoize:
            return remember(m_memo.size() + m_sparseMemo.size());
        case Op::BinPut:
            return remember(CAIRN_TRY(m_in.number<std::uint8_t>()));
        case Op::LongBinPut:
            return remember(CAIRN_TRY(m_in.number<std::uint32_t>()));
        case Op::Put:
            return remember(parseInteger(CAIRN_TRY(line())).value_or(0));
        case Op::BinGet:
            return recall(CAIRN_TRY(m_in.number<std::uint8_t>()));
        case Op::LongBinGet:
            return recall(CAIRN_TRY(m_in.number<std::uint32_t>()));
        case Op::Get:
            return recall(parseInteger(CAIRN_TRY(line())).value_or(-1));

        case Op::Global:
            return pushGlobalFromLines();
        case Op::StackGlobal:
            return pushGlobalFromStack();
        case Op::Reduce:
            return construct(true, {});
        case Op::NewObj:
            return construct(false, {});
        case Op::NewObjEx:
            return construct(false, CAIRN_TRY(pop()));
        case Op::Inst:
        case Op::Obj:
            return constructOldStyle(op == Op::Inst);
        case Op::Build:
            return build();
        case Op::PersId:
            CAIRN_TRY(pushEscaped(true));
            return persistent();
        case Op::BinPersId:
            return persistent();
        case Op::ReadOnlyBuffer:
            return {};

        case Op::Ext1:
        case Op::Ext2:
        case Op::Ext4:
        case Op::NextBuffer:
            return fail(ErrorKind::Unsupported, m_in.path(), "its pickle refers to data kept outside it");
        case Op::Stop:
            break;
        }
        return damaged(fmt::format("0x{:02x} is no operation", int(op)));
    }

    Failure damaged(std::string_view why) const
    {
        return corrupt(m_in.path(), "its pickle is damaged at byte {}: {}", m_in.position(), why);
    }

    Failure lacksOperands() const { return damaged("an operation lacks its operands"); }

    std::size_t available() const { return m_stack.size() - (m_marks.empty() ? 0 : m_marks.back()); }

    /// Removes the last mark and counts the values above it. With no mark, gives a count that cannot be met.
    std::size_t marked()
    {
        if (m_marks.empty())
            return SIZE_MAX;
        const std::size_t count = available();
        m_marks.pop_back();
        return count;
    }

    Result<> push(Value value)
    {
        CAIRN_TRY(m_allowance.makeRoom(m_stack));
        m_stack.push_back(value);
        return {};
    }

    Result<Value> top() const
    {
        if (available() == 0)
            return damaged("an operation lacks its operand");
        return m_stack.back();
    }

    Result<Value> pop()
    {
        const Value value = CAIRN_TRY(top());
        m_stack.pop_back();
        return value;
    }

    /// Moves the top `count` values to the end of `items`.
    Result<> popInto(std::vector<Value>& items, std::size_t count)
    {
        if (count > available())
            return lacksOperands();
        CAIRN_TRY(m_allowance.makeRoom(items, count));
        items.insert(items.end(), m_stack.end() - std::ptrdiff_t(count), m_stack.end());
        return discard(count);
    }

    Result<std::vector<Value>> popMany(std::size_t count)
    {
        std::vector<Value> values;
        CAIRN_TRY(popInto(values, count));
        return values;
    }

    Result<> discard(std::size_t count)
    {
        if (count > available())
            return lacksOperands();
        m_stack.resize(m_stack.size() - count);
        return {};
    }

    Result<std::string_view> line()
    {
        // The reader's buffer doubles until it holds the line, and is copied as it does.
        const std::uint64_t affordable = m_allowance.remaining() / 8;
        auto found = m_in.line(std::min(affordable, maxHeaderBytes));
        if (found.failedAs(ErrorKind::Unsupported) && affordable < maxHeaderBytes)
            return m_allowance.exceeded();
        std::string_view text = CAIRN_TRY(std::move(found));
        CAIRN_TRY(m_allowance.spend(text.size()));
        if (!text.ends_with('\n'))
            return truncated(m_in.path(), "its pickle breaks off after {} bytes", m_in.position());
        text.remove_suffix(1);
        return text;
    }

    template <typename T>
    Result<> pushInteger()
    {
        const T number = CAIRN_TRY(m_in.number<T>());
        return push({Kind::Int, number});
    }

    Result<> pushBinaryFloat()
    {
        const std::uint64_t bigEndian = CAIRN_TRY(m_in.number<std::uint64_t>());
        return push({Kind::Float, std::int64_t(__builtin_bswap64(bigEndian))});
    }

    template <typename T>
    Result<> pushLong(Result<T> length)
    {
        const std::uint64_t size = CAIRN_TRY(std::move(length));
        CAIRN_TRY(requireRange(*m_pickle.source, m_in.position(), size));
        CAIRN_TRY(m_allowance.require(3 * size)); // reading makes copies
        const std::string_view bytes = CAIRN_TRY(m_in.take(size));
        if (bytes.size() > 8)
            return pushLoaded(Kind::BigInt, std::string(bytes));
        std::string padded(bytes);
        padded.resize(8, !bytes.empty() && (bytes.back() & 0x80) != 0 ? '\xff' : '\0');
        return push({Kind::Int, loadLittle<std::int64_t>(padded)});
    }

    Result<> pushDecimal(Op op)
    {
        std::string_view text = CAIRN_TRY(line());
        if (op == Op::Int && (text == "00" || text == "01"))
            return push({Kind::Bool, text == "01"});
        text.remove_suffix(text.ends_with('L') ? 1 : 0);
        if (const auto integer = parseInteger(text); integer && op != Op::Float)
            return push({Kind::Int, *integer});
        if (const auto number = parseNumber(text))
            return push({Kind::Float, std::bit_cast<std::int64_t>(*number)});
        return damaged("a number cannot be read");
    }

    Result<> pushLoaded(Kind kind, std::string data, Spelling spelling = Spelling::Plain)
    {
        const std::size_t length = data.size();
        CAIRN_TRY(m_allowance.spend(sizeof(Blob) + Allowance::heldBy(data)));
        m_pickle.blobs.push_back({std::move(data), 0, length, spelling});
        return push({kind, std::ssize(m_pickle.blobs) - 1});
    }

    template <typename Length>
    Result<> pushBlob(Kind kind, Spelling spelling = Spelling::Plain)
    {
        const std::uint64_t length = CAIRN_TRY(m_in.number<Length>());
        if (length <= largestLoadedBlob)
            return pushLoaded(kind, std::string(CAIRN_TRY(m_in.take(length))), spelling);
        CAIRN_TRY(m_allowance.spend(sizeof(Blob)));
        m_pickle.blobs.push_back({{}, m_in.position(), length, spelling});
        CAIRN_TRY(m_in.skip(length));
        return push({kind, std::ssize(m_pickle.blobs) - 1});
    }

    Result<> pushEscaped(bool isText)
    {
        std::string_view text = CAIRN_TRY(line());
        if (!isText && text.size() >= 2)
            text = text.substr(1, text.size() - 2); // the quotes
        return pushLoaded(isText ? Kind::Text : Kind::Bytes, unescape(text, isText), Spelling::Python2String);
    }

    Result<> collect(Kind kind, std::size_t count)
    {
        CAIRN_TRY(m_allowance.spend(sizeof(std::vector<Value>) + 2)); // and its mark, in a walk
        m_pickle.sequences.push_back(CAIRN_TRY(popMany(count)));
        if (kind == Kind::Dict && count % 2 != 0)
            return damaged("a key has no value");
        return push({kind, std::ssize(m_pickle.sequences) - 1});
    }

    Result<> extend(Kind kind, std::size_t count)
    {
        if (count >= available())
            return lacksOperands();
        const Value target = m_stack[m_stack.size() - count - 1];
        if (kind == Kind::Dict && count % 2 != 0)
            return damaged("a key has no value");
        std::vector<Value>* items = nullptr;
        if (target.kind == kind)
            items = &m_pickle.sequences[target.bits];
        else if (target.kind == Kind::Object)
            items =
                kind == Kind::Dict ? &m_pickle.objects[target.bits].assigned : &m_pickle.objects[target.bits].appended;
        else
            return damaged("items are added to something that cannot hold them");
        return popInto(*items, count);
    }

    // Writers number the memo in order, which a vector serves; the map takes any other numbering.
    Result<> remember(std::uint64_t key)
    {
        const Value value = CAIRN_TRY(top());
        if (key < m_memo.size()) {
            m_memo[key] = value;
        } else if (key == m_memo.size()) {
            CAIRN_TRY(m_allowance.makeRoom(m_memo));
            m_memo.push_back(value);
        } else {
            CAIRN_TRY(m_allowance.spend(sizeof(Value) + Allowance::nodeOverhead));
            m_sparseMemo[key] = value;
        }
        return {};
    }

    Result<> recall(std::uint64_t key)
    {
        if (key < m_memo.size())
            return push(m_memo[key]);
        const auto found = m_sparseMemo.find(key);
        return found == m_sparseMemo.end() ? damaged("it refers to a value that it never stored") : push(found->second);
    }

    Result<> pushGlobal(std::string_view module, std::string_view name)
    {
        if (module.size() + name.size() > longestGlobal)
            return damaged("a class name is impossibly long");
        std::string lines = fmt::format("{}\n{}\n", module, name);
        // One spelling for each, across Python 2 and 3, and numpy 1 and 2.
        if (module == "__builtin__")
            module = "builtins";
        else if (module == "copy_reg")
            module = "copyreg";
        std::string full = replaceAll(fmt::format("{}.{}", module, name), "numpy._core.", "numpy.core.");
        // joblib puts raw array data between the operations, which would look like damage.
        if (full.ends_with("joblib.numpy_pickle.NumpyArrayWrapper"))
            return fail(ErrorKind::Unsupported, m_in.path(), "there is no reader for joblib's arrays");
        if (m_pickle.imports.try_emplace(full, ImportUse::Named).second) // the listing copies the imports
            CAIRN_TRY(m_allowance.spend(4 * (sizeof(std::string) + Allowance::nodeOverhead + full.size())));
        m_pickle.globalLines.try_emplace(full, std::move(lines));
        return pushLoaded(Kind::Global, std::move(full));
    }

    Result<> pushGlobalFromLines()
    {
        const std::string module(CAIRN_TRY(line()));
        return pushGlobal(module, CAIRN_TRY(line()));
    }

    Result<> pushGlobalFromStack()
    {
        const std::vector<Value> parts = CAIRN_TRY(popMany(2));
        const auto module = m_pickle.text(parts[0]);
        const auto name = m_pickle.text(parts[1]);
        return module && name ? pushGlobal(*module, *name) : damaged("a class name is not text");
    }

    Result<> construct(bool called, Value keywords)
    {
        const Value arguments = CAIRN_TRY(pop());
        const Value callable = CAIRN_TRY(pop());
        // Enumerations and bound methods are stored as a getattr(), which only names something until that is called.
        const auto operands = m_pickle.items(arguments);
        const bool onlyNames = m_pickle.global(callable) == "builtins.getattr" && operands.size() == 2
                               && !m_pickle.text(operands[1]).value_or("__").starts_with("__");
        const std::string_view used =
            callable.kind == Kind::Global ? m_pickle.global(callable) : m_pickle.maker(callable);
        CAIRN_TRY(m_allowance.spend(sizeof(Object) + 8 + used.size() / 4));
        if (!used.empty() && !onlyNames) {
            ImportUse& use = m_pickle.imports[std::string(used)];
            use = std::max(use, called ? ImportUse::Called : ImportUse::Instantiated);
        }
        m_pickle.objects.push_back({called, callable, arguments, keywords});
        return push({Kind::Object, std::ssize(m_pickle.objects) - 1});
    }

    Result<> constructOldStyle(bool classFollows)
    {
        std::vector<Value> values = CAIRN_TRY(popMany(marked()));
        if (classFollows)
            CAIRN_TRY(pushGlobalFromLines());
        else if (values.empty())
            return damaged("an object has no class");
        CAIRN_TRY(m_allowance.makeRoom(m_stack, values.size()));
        m_stack.insert(m_stack.end(), values.begin(), values.end());
        CAIRN_TRY(collect(Kind::Tuple, values.size() - (classFollows ? 0 : 1)));
        return construct(true, {});
    }

    Result<> build()
    {
        const Value state = CAIRN_TRY(pop());
        if (const Value target = CAIRN_TRY(top()); target.kind == Kind::Object)
            m_pickle.objects[target.bits].state = state;
        return {};
    }

    Result<> persistent()
    {
        const Value id = CAIRN_TRY(top());
        // The legacy torch format wraps the class of a module as ('module', class, file, source).
        if (const auto items = m_pickle.items(id); items.size() > 1 && m_pickle.text(items[0]) == "module") {
            m_stack.back() = items[1];
            return {};
        }
        CAIRN_TRY(m_allowance.makeRoom(m_pickle.persistentIds));
        m_pickle.persistentIds.push_back(id);
        return collect(Kind::Persistent, 1);
    }

    ByteReader m_in;
    Allowance& m_allowance;
    Pickle m_pickle;
    std::vector<Value> m_stack;
    std::vector<std::size_t> m_marks;
    std::vector<Value> m_memo;
    std::map<std::uint64_t, Value> m_sparseMemo; ///< ordered, since a file could make every key share a hash bucket
};

} // namespace

Result<Pickle> readPickle(const SourcePtr& source, std::uint64_t offset, Allowance& allowance, const Task& task)
{
    return Unpickler(source, offset, allowance).run(task);
}

} // namespace cairn::pickle
