// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn {

/// "NotFound" or "notFound" as "not-found", if the separator is a dash.
std::string separatedWords(std::string_view identifier, char separator);

namespace detail {

/// The compiler prints an enumerator by its name, and any other value as a cast.
template <auto Value>
consteval std::string_view identifierOf()
{
    std::string_view text = __PRETTY_FUNCTION__;
    text.remove_prefix(text.find("Value = "));
    text = text.substr(0, text.find_first_of(";]"));
    return text.find('(') == std::string_view::npos ? text.substr(text.rfind(':') + 1) : std::string_view();
}

template <typename Enum, int Index = 0>
void addNames(std::vector<std::string>& names)
{
    if constexpr (!identifierOf<Enum(Index)>().empty()) {
        if constexpr (requires { nameOf(Enum(Index)); })
            names.emplace_back(nameOf(Enum(Index)));
        else
            names.push_back(separatedWords(identifierOf<Enum(Index)>(), '-'));
        addNames<Enum, Index + 1>(names);
    }
}

} // namespace detail

/// The names by which programs know the values of an enumeration that counts from 0: those of its nameOf() if it has
/// one, and otherwise its identifiers with dashes. Renaming such an identifier therefore breaks programs.
template <typename Enum>
const std::vector<std::string>& enumNames()
{
    static const std::vector<std::string> names = [] {
        std::vector<std::string> all;
        detail::addNames<Enum>(all);
        return all;
    }();
    return names;
}

template <typename Enum>
const std::string& enumName(Enum value)
{
    return enumNames<Enum>().at(std::size_t(value));
}

} // namespace cairn
