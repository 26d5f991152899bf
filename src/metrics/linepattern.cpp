// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/linepattern.h"

#include "base/text.h"

namespace cairn {
namespace {

void skipSpaces(std::string_view& text)
{
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

bool takeLiteral(std::string_view literal, std::string_view& text)
{
    for (const char c : literal) {
        if (c == ' ')
            skipSpaces(text);
        else if (text.starts_with(c))
            text.remove_prefix(1);
        else
            return false;
    }
    return true;
}

} // namespace

Result<LinePattern> LinePattern::parse(std::string_view text)
{
    constexpr std::size_t longest = 256;
    if (text.size() > longest)
        return fail(ErrorKind::Usage, {}, "it is longer than {} characters", longest);
    LinePattern pattern;
    bool hasField = false;
    for (std::string_view rest : split(text, '*')) {
        Stretch& stretch = pattern.m_stretches.emplace_back();
        for (rest = trimmed(rest); !rest.empty();) {
            const bool isField = rest.starts_with('{');
            const std::size_t end = rest.find(isField ? '}' : '{');
            if (isField && (end == std::string_view::npos || end == 1))
                return fail(ErrorKind::Usage, {}, "a field is a name in braces, such as {{loss}}");
            stretch.push_back({std::string(isField ? rest.substr(1, end - 1) : rest.substr(0, end)), isField});
            rest.remove_prefix(std::min(isField ? end + 1 : end, rest.size()));
            hasField = hasField || isField;
        }
    }
    if (!hasField)
        return fail(ErrorKind::Usage, {}, "it needs a field, such as {{epoch}} or {{loss}}");
    return pattern;
}

bool LinePattern::take(const Stretch& stretch, std::string_view& text, PrintedLine& found)
{
    for (const Piece& piece : stretch) {
        if (!piece.isField) {
            if (!takeLiteral(piece.text, text))
                return false;
            continue;
        }
        skipSpaces(text);
        const std::size_t length = lengthOfNumber(text);
        const auto value = parseNumber(text.substr(0, length));
        if (!value)
            return false;
        text.remove_prefix(length);
        if (piece.text == "step" || piece.text == "epoch")
            (piece.text == "step" ? found.step : found.epoch) = value;
        else
            found.values.emplace_back(piece.text, *value);
    }
    return true;
}

std::optional<PrintedLine> LinePattern::match(std::string_view line) const
{
    PrintedLine found;
    for (const Stretch& stretch : m_stretches) {
        const std::size_t known = found.values.size();
        std::string_view rest = line;
        while (!take(stretch, rest, found)) {
            if (line.empty())
                return std::nullopt;
            found.values.resize(known);
            line.remove_prefix(std::max<std::size_t>(lengthOfNumber(line), 1)); // never into a number
            skipSpaces(line);
            rest = line;
        }
        line = rest;
    }
    return found;
}

} // namespace cairn
