// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "base/enumnames.h"
#include "base/json.h"

#include <functional>
#include <limits>
#include <map>
#include <set>
#include <variant>

namespace cairn {

// JSON for any value that is made of CAIRN_FIELDS, enumerations and standard containers. docs/serve.md gives the forms.

struct Block;

namespace json {

template <typename T>
concept HasFields = requires { T::fieldNames; };
template <typename T>
concept IsMap = requires { typename T::mapped_type; };
template <typename T>
concept IsList = requires { typename T::allocator_type; } && !IsMap<T> && !std::same_as<T, std::string>;

/// "keepLast, metric" as keep_last and metric.
std::vector<std::string> keysIn(std::string_view fieldNames);

template <HasFields T>
const std::vector<std::string>& keysOf()
{
    static const std::vector<std::string> keys = keysIn(T::fieldNames);
    return keys;
}

/// Changes each path on its way in or out.
using PathMap = std::function<Path(const Path&)>;

/// A member that is left out of its object while it is empty, where a plain optional would be null.
template <typename T>
struct Omissible : std::optional<T> {
    using std::optional<T>::optional;
};

class Writer {
public:
    enum class Style {
        Exact, ///< it reads back the same
        Terse, ///< so does this, but members that are empty or at their defaults are left out
        Plain, ///< all text is a string, for Json::dump() to mend, and a Scalar that is not finite is one too
    };

    explicit Writer(Style style = Style::Exact, PathMap paths = {})
        : m_style(style)
        , m_paths(std::move(paths))
    {
    }

    Json operator()(const std::string& text) const;
    Json operator()(const Path& path) const
    {
        return m_paths ? (*this)(m_paths(path).native()) : (*this)(path.native());
    }
    Json operator()(double number) const;
    Json operator()(const Point& point) const;
    Json operator()(const Scalar& value) const;
    Json operator()(const Block& block) const;

    template <std::integral T>
    Json operator()(T number) const
    {
        return number;
    }

    template <typename T>
        requires std::is_enum_v<T>
    Json operator()(T value) const
    {
        return enumName(value);
    }

    template <typename T>
    Json operator()(const std::optional<T>& value) const
    {
        return value ? (*this)(*value) : Json();
    }

    template <typename A, typename B>
    Json operator()(const std::pair<A, B>& pair) const
    {
        return Json::array({(*this)(pair.first), (*this)(pair.second)});
    }

    template <HasFields... Kinds>
    Json operator()(const std::variant<Kinds...>& value) const
    {
        const auto tagged = [this](const auto& kind) {
            Json object = (*this)(kind);
            object["kind"] = kind.tag;
            return object;
        };
        return std::visit(tagged, value);
    }

    template <IsList T>
    Json operator()(const T& items) const
    {
        return listOf(items);
    }

    template <IsMap T>
    Json operator()(const T& entries) const
    {
        Json object = Json::object();
        for (const auto& [key, value] : entries) {
            if (!(*this)(key).is_string())
                return listOf(entries);
            object[key] = (*this)(value);
        }
        return object;
    }

    template <HasFields T>
    Json operator()(const T& value) const
    {
        T::requireEveryField(value);
        Json object = Json::object();
        auto key = keysOf<T>().begin();
        [[maybe_unused]] static const T usual{};
        value.visitFields([&](const auto&... members) {
            usual.visitFields(
                [&](const auto&... defaults) { (addUnlessUsual(object, *key++, members, defaults), ...); });
        });
        return object;
    }

private:
    template <typename T>
    Json listOf(const T& items) const
    {
        Json list = Json::array();
        for (const auto& item : items)
            list.push_back((*this)(item));
        return list;
    }

    template <typename T>
    static bool isUsual(const T& value, const T& usual)
    {
        if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
            return value == usual;
        else if constexpr (requires { value.empty(); })
            return value.empty() && usual.empty();
        else if constexpr (requires { value.has_value(); })
            return !value && !usual;
        else
            return false;
    }

    template <typename T>
    void addUnlessUsual(Json& object, const std::string& key, const T& value, const T& usual) const
    {
        if (m_style != Style::Terse || !isUsual(value, usual))
            addMember(object, key, value);
    }

    template <typename T>
    void addMember(Json& object, const std::string& key, const T& value) const
    {
        object[key] = (*this)(value);
    }

    template <typename T>
    void addMember(Json& object, const std::string& key, const Omissible<T>& value) const
    {
        if (value)
            object[key] = (*this)(*value);
    }

    Style m_style;
    PathMap m_paths;
};

/// Reads what Writer wrote. A member that is left out keeps its default. It stops at the first fault.
class Reader {
public:
    /// A misspelt option of a request must not be ignored, while a reply may come from a later Cairn.
    enum class UnknownKeys { Refused, Ignored };

    explicit Reader(UnknownKeys unknownKeys, PathMap paths = {})
        : m_unknownKeys(unknownKeys)
        , m_paths(std::move(paths))
    {
    }

    /// The error names the member at fault.
    template <typename T>
    Result<T> read(const Json& json)
    {
        T value{};
        if (!into(json, value))
            return takeFault();
        return value;
    }

private:
    bool into(const Json& json, std::string& text);
    bool into(const Json& json, Path& path);
    bool into(const Json& json, bool& flag);
    bool into(const Json& json, double& number);
    bool into(const Json& json, Point& point);
    bool into(const Json& json, Scalar& value);
    bool into(const Json& json, Block& block);

    template <std::integral T>
    bool into(const Json& json, T& number)
    {
        if (!isIntegerWithin(json, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()))
            return false;
        number = json.get<T>();
        return true;
    }

    template <typename T>
        requires std::is_enum_v<T>
    bool into(const Json& json, T& value)
    {
        const auto index = indexAmong(json, enumNames<T>());
        value = T(index.value_or(0));
        return index.has_value();
    }

    template <typename T>
    bool into(const Json& json, std::optional<T>& value)
    {
        value.reset();
        return json.is_null() || into(json, value.emplace());
    }

    template <typename A, typename B>
    bool into(const Json& json, std::pair<A, B>& pair)
    {
        if (!json.is_array() || json.size() != 2)
            return expected("a list of two");
        return into(json[0], pair.first) && into(json[1], pair.second);
    }

    template <HasFields... Kinds>
    bool into(const Json& json, std::variant<Kinds...>& value)
    {
        if (!json.is_object())
            return expected("an object");
        static const std::vector<std::string> tags{std::string(Kinds::tag)...};
        const auto index = indexAmong(member(json, "kind"), tags);
        if (!index)
            return within("kind");
        return ((Kinds::tag == tags[*index] && intoFields(json, value.template emplace<Kinds>(), true)) || ...);
    }

    template <IsList T>
    bool into(const Json& json, T& items)
    {
        if (!json.is_array())
            return expected("a list");
        items.clear();
        for (std::size_t i = 0; i < json.size(); ++i) {
            typename T::value_type item{};
            if (!into(json[i], item))
                return within(std::to_string(i));
            items.insert(items.end(), std::move(item));
        }
        return true;
    }

    template <IsMap T>
    bool into(const Json& json, T& entries)
    {
        entries.clear();
        if (!json.is_object()) {
            std::vector<std::pair<std::string, typename T::mapped_type>> pairs;
            const bool areRead = into(json, pairs);
            entries.insert(pairs.begin(), pairs.end());
            return areRead;
        }
        for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
            if (!into(value, entries[key]))
                return within(key);
        }
        return true;
    }

    template <HasFields T>
    bool into(const Json& json, T& value)
    {
        return intoFields(json, value, false);
    }

    template <HasFields T>
    bool intoFields(const Json& json, T& value, bool isTagged)
    {
        if (!isObjectOf(json, keysOf<T>(), isTagged))
            return false;
        bool areRead = true;
        auto key = keysOf<T>().begin();
        value.visitFields([&](auto&... members) { areRead = (intoMember(json, *key++, members) && ...); });
        return areRead;
    }

    template <typename T>
    bool intoMember(const Json& object, const std::string& key, T& value)
    {
        const auto found = object.find(key);
        return found == object.end() || into(*found, value) || within(key);
    }

    // Each of these notes the fault if it fails.
    bool isIntegerWithin(const Json& json, std::int64_t least, std::uint64_t most);
    bool isObjectOf(const Json& json, const std::vector<std::string>& keys, bool isTagged);
    std::optional<std::size_t> indexAmong(const Json& json, const std::vector<std::string>& names);

    // These two return false.
    bool expected(std::string_view what);
    bool within(std::string_view key);

    Failure takeFault();

    UnknownKeys m_unknownKeys;
    PathMap m_paths;
    std::string m_fault;
    std::string m_place;
};

} // namespace json

} // namespace cairn
