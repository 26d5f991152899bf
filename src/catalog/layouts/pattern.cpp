// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/pattern.h"

#include "base/text.h"
#include "catalog/inference/dates.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

bool takesAnyText(std::string_view field)
{
    return isOneOf(field, {"*", "name", "save", "stem"});
}

/// Where a number or a time that begins at `at` ends; `at` if there is none. It stores what it reads.
std::size_t readField(std::string_view field, std::string_view name, std::size_t at, Fields& fields)
{
    if (at == name.size() || (at > 0 && isDigit(name[at - 1]) && isDigit(name[at])))
        return at;
    if (field == "time") {
        const auto date = dateAt(name, at);
        fields.index = date ? date->order : std::nullopt;
        return fields.index ? date->end : at;
    }
    const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    const auto value = parseInteger(name.substr(at, end - at));
    if (field == "step")
        fields.step = value;
    else if (field == "epoch")
        fields.epoch = value;
    else if (field == "index")
        fields.index = value;
    else if (field == "number")
        fields.number = value;
    return value ? end : at;
}

} // namespace

Result<Pattern::Component> Pattern::parseComponent(std::string_view text)
{
    constexpr std::ptrdiff_t mostWildcards = 3; // each multiplies the work of matching
    if (text.empty() || text == "." || text == "..")
        return fail(ErrorKind::Usage, {}, "a path must be relative, and stay inside its folder");
    Component tokens;
    while (!text.empty()) {
        const std::size_t length = text[0] == '{' ? text.find('}') : std::min(text.find_first_of("*{}"), text.size());
        if (length == std::string_view::npos || text[0] == '}')
            return fail(ErrorKind::Usage, {}, "its braces do not pair up");
        const bool isField = text[0] == '{' || text[0] == '*';
        const std::string_view field = text[0] == '{' ? text.substr(1, length - 1) : "*";
        if (text[0] == '{'
            && !isOneOf(field, {"step", "epoch", "index", "number", "rank", "time", "name", "save", "stem"}))
            return fail(ErrorKind::Usage, {},
                        "there is no field {{{}}}; use step, epoch, index, number, rank, time, name, save or stem",
                        field);
        tokens.push_back({std::string(isField ? field : text.substr(0, length)), isField});
        text.remove_prefix(isField ? length + 1 : length);
    }
    if (std::ranges::count_if(tokens, [](const Token& token) { return token.isField && takesAnyText(token.text); })
        > mostWildcards)
        return fail(ErrorKind::Usage, {}, "a name may have at most {} wildcards", mostWildcards);
    return tokens;
}

Result<Pattern> Pattern::parse(std::string_view text)
{
    constexpr std::size_t mostComponents = 6;
    if (text.starts_with('~') || containsAny(text, {"\\", "**"}))
        return fail(ErrorKind::Usage, {}, "a path must be relative, with / between its folders and one * for each");
    Pattern pattern;
    pattern.m_isFolder = text.ends_with('/');
    pattern.m_text = text.substr(0, text.size() - (pattern.m_isFolder ? 1 : 0));
    for (const std::string_view component : split(pattern.m_text, '/'))
        pattern.m_components.push_back(CAIRN_TRY(parseComponent(component)));
    if (pattern.m_components.empty() || pattern.m_components.size() > mostComponents)
        return fail(ErrorKind::Usage, {}, "a path must have from 1 to {} parts", mostComponents);
    return pattern;
}

bool Pattern::has(std::string_view field) const
{
    return std::ranges::any_of(m_components.back(),
                               [&](const Token& token) { return token.isField && token.text == field; });
}

std::string_view Pattern::folders() const
{
    return std::string_view(m_text).substr(0, m_components.size() == 1 ? 0 : m_text.rfind('/'));
}

bool Pattern::matchFrom(std::span<const Token> tokens, std::string_view name, std::size_t at, Fields& fields)
{
    if (tokens.empty())
        return at == name.size();
    const Token& token = tokens[0];
    const auto restMatches = [&](std::size_t end) { return matchFrom(tokens.subspan(1), name, end, fields); };
    std::size_t end = at;
    if (!token.isField) {
        end += token.text.size();
        if (!name.substr(at).starts_with(token.text) || !restMatches(end))
            return false;
    } else if (takesAnyText(token.text)) {
        while (end <= name.size() && !restMatches(end))
            ++end;
        if (end > name.size())
            return false;
    } else if (end = readField(token.text, name, at, fields); end == at || !restMatches(end)) {
        return false;
    }
    const std::string_view text = name.substr(at, end - at);
    const bool isKept = !token.isField || token.text == "name";
    fields.series.insert(0, isKept ? text : "*");
    if (token.isField && token.text == "name")
        fields.name = text;
    else if (token.isField && token.text == "save")
        fields.save = text;
    else if (token.isField && token.text == "stem")
        fields.stem = text;
    return true;
}

std::optional<Fields> Pattern::matchComponent(const Component& component, std::string_view name)
{
    const auto isMissing = [&](const Token& token) { return !token.isField && !contains(name, token.text); };
    if (std::ranges::any_of(component, isMissing))
        return std::nullopt;
    Fields fields;
    return matchFrom(component, name, 0, fields) ? std::optional(std::move(fields)) : std::nullopt;
}

std::optional<Fields> Pattern::match(const DirEntry& entry) const
{
    if ((entry.info.type == FileType::Folder) != m_isFolder || entry.name.starts_with(stateFolderName)
        || entry.name == keptFolderName)
        return std::nullopt;
    return matchComponent(m_components.back(),
                          m_isFolder ? std::string_view(entry.name) : withoutWrapperSuffix(entry.name));
}

bool Pattern::matches(std::string_view relative) const
{
    std::string_view rest = withoutWrapperSuffix(relative);
    const auto names = std::size_t(std::ranges::count(rest, '/') + 1);
    if (m_isFolder ? names <= m_components.size() : names != m_components.size())
        return false;
    for (const Component& component : m_components) {
        const std::string_view name = rest.substr(0, rest.find('/'));
        if (!matchComponent(component, name))
            return false;
        rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
    return true;
}

std::optional<Path> Pattern::rootAbove(Path folder) const
{
    for (std::size_t i = m_components.size() - 1; i-- > 0; folder = folder.parent_path()) {
        if (!folder.has_relative_path() || !matchComponent(m_components[i], nameOf(folder)))
            return std::nullopt;
    }
    return folder;
}

std::vector<Path> Pattern::expand(FolderTree& tree, const Path& root, std::size_t most) const
{
    std::vector<Path> found{root};
    for (const Component& component : m_components) {
        const bool isLast = &component == &m_components.back();
        const auto fits = [&](const DirEntry& entry) {
            return isLast ? match(entry).has_value() : isWorthEntering(entry) && matchComponent(component, entry.name);
        };
        std::vector<Path> inner;
        for (const Path& folder : found) {
            if (component.size() == 1 && !component[0].isField) {
                if (const DirEntry* entry = tree.find(folder, component[0].text); entry && fits(*entry))
                    inner.push_back(folder / entry->name);
                continue;
            }
            for (const DirEntry& entry : tree.list(folder)) {
                if ((!isLast || inner.size() < most) && fits(entry))
                    inner.push_back(folder / entry.name);
            }
        }
        found = std::move(inner);
    }
    return found;
}

} // namespace cairn
