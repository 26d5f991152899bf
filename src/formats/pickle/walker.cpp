// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/pickle/walker.h"

#include "base/text.h"
#include "formats/allowance.h"
#include "formats/pickle/numpy.h"
#include "formats/tensorreader.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cairn::pickle {
namespace {

constexpr std::uint64_t bytesPerObject = 32; ///< for the work of telling what it is
constexpr int maxDepth = 400;
constexpr std::size_t longestKey = 1024;
constexpr std::size_t longestPath = 16 * KiB; ///< each level of the walk holds its own name

double bigIntValue(std::string_view bytes)
{
    const bool negative = (bytes.back() & 0x80) != 0;
    double value = negative ? -1 : 0;
    for (std::size_t i = bytes.size(); i > 0 && std::isfinite(value); --i)
        value = value * 256 + static_cast<unsigned char>(bytes[i - 1]);
    return value;
}

class Walker {
public:
    Walker(const Pickle& pickle, const Container& container, Allowance& allowance, const Task& task)
        : m_pickle(pickle)
        , m_container(container)
        , m_allowance(allowance)
        , m_task(task)
        , m_marks(pickle.sequences.size() + pickle.objects.size(), Mark::Unseen)
        , m_repeatBudget(1'000'000 + 8 * m_marks.size())
    {
    }

    Result<Contents> run()
    {
        CAIRN_TRY(visit(m_pickle.root, {}));
        m_contents.imports[m_pickle.source->path()] = m_pickle.imports;
        return std::move(m_contents);
    }

private:
    enum class Mark : std::uint8_t { Unseen, Open, Seen };

    /// `inModule` means that `name` is a dotted path within a module, which submodules extend with a dot.
    Result<> visit(Value value, const std::string& name, bool inModule = false)
    {
        if (++m_visits % 4096 == 0)
            CAIRN_TRY(m_task.check());
        if (name.size() > longestPath)
            return tooLarge("has a name that is too long");
        CAIRN_TRY(m_allowance.work(name.size()));
        CAIRN_TRY(m_allowance.spend(std::exchange(m_textRead, 0)));
        if (auto plain = scalar(value))
            return addValue(name, std::move(*plain));
        if (value.kind < Kind::Tuple)
            return {};

        // A densely linked graph has more paths than can be listed. Past the budget, nothing is visited twice.
        Mark& mark = m_marks[value.bits + (value.kind == Kind::Object ? m_pickle.sequences.size() : 0)];
        if (mark == Mark::Open || (mark == Mark::Seen && m_visits > m_repeatBudget))
            return {};
        if (++m_depth > maxDepth)
            return tooLarge("is nested too deeply");
        mark = Mark::Open;
        CAIRN_TRY(visitCompound(value, name, inModule));
        mark = Mark::Seen;
        --m_depth;
        return {};
    }

    Result<> visitCompound(Value value, const std::string& name, bool inModule)
    {
        if (value.kind == Kind::Dict)
            return visitEntries(m_pickle.entries(value), name);
        if (value.kind != Kind::Object && value.kind != Kind::Persistent)
            return visitItems(m_pickle.items(value), name);
        CAIRN_TRY(m_allowance.spend(bytesPerObject + m_pickle.searchLength(value)));
        if (auto tensor = CAIRN_TRY(torchTensor(m_pickle, value, name, m_container, m_allowance, m_task)))
            return addTensor(std::move(*tensor));

        const std::string_view maker = m_pickle.maker(value);
        if (maker.starts_with("numpy.core.") || maker == "numpy.dtype")
            return visitNumpy(value, name);
        const std::string prefix = name.empty() ? name : name + (inModule ? "." : "/");
        if (maker.starts_with("__torch__.") && m_container.scriptTensors)
            return visitScriptModule(value, prefix);
        if (m_pickle.get(value, "_modules").kind != Kind::None && m_pickle.get(value, "_parameters").kind != Kind::None)
            return visitModule(value, prefix);
        return visitObject(value, name);
    }

    Result<> visitItems(std::span<const Value> items, const std::string& name)
    {
        for (std::size_t i = 0; i < items.size(); ++i)
            CAIRN_TRY(visit(items[i], joinName(name, std::to_string(i))));
        return {};
    }

    Result<> visitEntries(std::span<const Value> entries, const std::string& name)
    {
        for (std::size_t i = 0; i < entries.size(); i += 2)
            CAIRN_TRY(visit(entries[i + 1], joinName(name, keyName(entries[i]))));
        return {};
    }

    Result<> visitNumpy(Value value, const std::string& name)
    {
        auto tensor = CAIRN_TRY(numpyTensor(m_pickle, value, name, m_allowance, m_task));
        if (!tensor) { // an array of objects holds a list, which may hold tensors
            const auto state = m_pickle.items(m_pickle.object(value)->state);
            if (state.size() != 5 || state[4].kind != Kind::List)
                return {};
            const auto items = m_pickle.items(state[4]);
            return m_pickle.items(state[1]).empty() && items.size() == 1 ? visit(items[0], name)
                                                                         : visit(state[4], name);
        }
        if (!m_pickle.maker(value).ends_with(".scalar"))
            return addTensor(std::move(*tensor));
        const auto number = storedNumber(*tensor);
        return number ? addValue(name, *number) : Result<>();
    }

    Result<> visitModule(Value module, const std::string& prefix)
    {
        std::set<std::string> transient;
        for (const Value key : m_pickle.items(m_pickle.get(module, "_non_persistent_buffers_set"))) {
            CAIRN_TRY(m_allowance.spend(sizeof(std::string) + Allowance::nodeOverhead));
            transient.insert(CAIRN_TRY(chargedKeyName(key)));
        }
        for (const std::string_view group : {"_parameters", "_buffers", "_modules"}) {
            const auto entries = m_pickle.entries(m_pickle.get(module, group));
            for (std::size_t i = 0; i < entries.size(); i += 2) {
                const std::string key = CAIRN_TRY(chargedKeyName(entries[i]));
                if (entries[i + 1].kind != Kind::None && !transient.contains(key))
                    CAIRN_TRY(visit(entries[i + 1], prefix + key, true));
            }
        }
        return {};
    }

    Result<> visitScriptModule(Value module, const std::string& prefix)
    {
        const std::set<std::string> declared = CAIRN_TRY(m_container.scriptTensors(m_pickle.maker(module)));
        const auto entries = m_pickle.entries(m_pickle.object(module)->state);
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            const std::string key = CAIRN_TRY(chargedKeyName(entries[i]));
            const Value value = entries[i + 1];
            if (value.kind == Kind::Object
                && (declared.contains(key) || m_pickle.maker(value).starts_with("__torch__.")))
                CAIRN_TRY(visit(value, prefix + key, true));
        }
        return {};
    }

    Result<> visitObject(Value value, const std::string& name)
    {
        const Object& object = *m_pickle.object(value);
        const std::string_view maker = m_pickle.maker(value);
        const auto arguments = m_pickle.arguments(value);
        if (isOneOf(maker, {"_codecs.encode", "builtins.bytes", "builtins.bytearray"})
            || maker.starts_with("datetime."))
            return {};
        if (maker == "builtins.getattr" && arguments.size() == 2)
            return addValue(name, keyName(arguments[1]));
        if (maker.starts_with("pathlib.") || maker == "torch.device")
            return addValue(name, joinedArguments(arguments, maker == "torch.device" ? ":" : "/"));
        // The attributes of a filled dict, such as a state dict's `_metadata`, are not among its keys.
        if (!object.assigned.empty())
            return visitEntries(object.assigned, name);
        if (maker == "collections.OrderedDict")
            return arguments.empty() ? Result<>() : visitPairs(m_pickle.items(arguments[0]), name);

        CAIRN_TRY(visitItems(object.appended, name));
        const auto halves = m_pickle.items(object.state);
        if (halves.size() == 2 && halves[1].kind == Kind::Dict
            && (halves[0].kind == Kind::Dict || halves[0].kind == Kind::None)) {
            CAIRN_TRY(visitEntries(m_pickle.entries(halves[0]), name)); // (__dict__, __slots__)
            return visitEntries(m_pickle.entries(halves[1]), name);
        }
        if (object.state.kind != Kind::None)
            return visit(object.state, name);
        if (!object.appended.empty() || maker == "collections.defaultdict")
            return {};
        return arguments.size() == 1 ? visit(arguments[0], name) : visit(object.arguments, name);
    }

    /// Python 2 passes an OrderedDict its items as pairs.
    Result<> visitPairs(std::span<const Value> pairs, const std::string& name)
    {
        for (const Value pair : pairs) {
            CAIRN_TRY(m_allowance.work());
            if (const auto entry = m_pickle.items(pair); entry.size() == 2)
                CAIRN_TRY(visitEntries(entry, name));
        }
        return {};
    }

    std::optional<Scalar> scalar(Value value)
    {
        const bool isBlob = value.kind == Kind::Global || (value.kind >= Kind::BigInt && value.kind <= Kind::Bytes);
        m_textRead += isBlob ? m_pickle.blobs[value.bits].data.size() : 0;
        switch (value.kind) {
        case Kind::None:
            return nullptr;
        case Kind::Bool:
            return value.bits != 0;
        case Kind::Int:
            return value.bits;
        case Kind::Float:
            return *Pickle::number(value);
        case Kind::BigInt:
            return bigIntValue(m_pickle.blobs[value.bits].data);
        case Kind::Global:
            return std::string(m_pickle.global(value));
        case Kind::Text:
        case Kind::Bytes: // Python 2's strings arrive as bytes
            if (const auto text = m_pickle.text(value); text && (value.kind == Kind::Text || printable(*text) == *text))
                return std::string(*text);
            return std::nullopt;
        default:
            return std::nullopt;
        }
    }

    /// For a key whose value may not be visited.
    Result<std::string> chargedKeyName(Value key)
    {
        std::string name = keyName(key);
        CAIRN_TRY(m_allowance.spend(name.size() + std::exchange(m_textRead, 0)));
        return name;
    }

    std::string keyName(Value key, bool nested = false)
    {
        m_textRead += 8;
        if (const auto plain = scalar(key))
            return formatScalar(*plain).substr(0, longestKey);
        const auto parts = key.kind == Kind::Object ? m_pickle.arguments(key) : m_pickle.items(key);
        if (nested || parts.empty())
            return key.kind == Kind::Object ? std::string(m_pickle.maker(key)) : "?";
        return parts.size() == 1 ? keyName(parts[0], true) : "(" + joinedArguments(parts, ", ") + ")";
    }

    std::string joinedArguments(std::span<const Value> parts, std::string_view separator)
    {
        std::string text;
        for (const Value part : parts.first(std::min<std::size_t>(parts.size(), 64)))
            text.append(text.empty() || text.ends_with(separator) ? "" : separator).append(keyName(part, true));
        return text;
    }

    Result<> addValue(const std::string& name, Scalar value)
    {
        return m_allowance.addValue(m_contents, name, std::move(value));
    }

    Result<> addTensor(Tensor tensor)
    {
        if (m_contents.tensors.size() == maxTensors)
            return tooLarge("holds too many tensors");
        return m_allowance.addTensor(m_contents, std::move(tensor));
    }

    Failure tooLarge(std::string_view why) const
    {
        return fail(ErrorKind::Unsupported, m_pickle.source->path(), "its pickle {} to be listed", why);
    }

    const Pickle& m_pickle;
    const Container& m_container;
    Allowance& m_allowance;
    const Task& m_task;
    Contents m_contents;
    std::vector<Mark> m_marks; ///< for the sequences, then the objects
    std::uint64_t m_repeatBudget;
    std::uint64_t m_visits = 0;
    std::uint64_t m_textRead = 0; ///< bytes of keys and strings that the allowance has yet to be charged for
    int m_depth = 0;
};

} // namespace

Result<Contents> listContents(const Pickle& pickle, const Container& container, Allowance& allowance, const Task& task)
{
    return Walker(pickle, container, allowance, task).run();
}

} // namespace cairn::pickle
