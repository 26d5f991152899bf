// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/declaration.h"

#include "base/text.h"
#include "catalog/layouts/layout.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::int64_t layoutVersion = 1;
constexpr std::size_t mostPatterns = 32;

class DeclarationReader {
public:
    DeclarationReader(const Path& file, bool isBuiltIn)
        : m_file(file)
        , m_isBuiltIn(isBuiltIn)
    {
    }

    Result<Declaration> read(const YAML::Node& document)
    {
        if (!document.IsMap())
            return faultAt(document, "a layout is a list of keys, such as `name:` and `saves:`");
        if (const YAML::Node version = document["version"]; version && CAIRN_TRY(numberIn(version)) != layoutVersion)
            return faultAt(version, fmt::format("this Cairn reads layouts of version {}", layoutVersion));
        std::set<std::string> seen;
        for (const auto& entry : document) {
            const std::string key = CAIRN_TRY(textIn(entry.first));
            if (!seen.insert(key).second)
                return faultAt(entry.first, fmt::format("`{}` is given twice", key));
            if (entry.second.IsNull())
                return faultAt(entry.first, fmt::format("`{}` has no value", key));
            CAIRN_TRY(readKey(entry.first, entry.second));
        }
        if (m_made.name.empty())
            return faultAt(document, "the layout has no `name`");
        if (!m_made.namesItsSaves() && m_made.holds.empty() && !m_made.hook)
            return faultAt(document, "the layout needs `saves`, or `holds` to know them by");
        for (const Pattern& part : m_made.parts) {
            const auto liesBeside = [&](const Pattern& save) { return save.folders() == part.folders(); };
            const bool isInSister = std::ranges::any_of(m_made.saves, [&](const Pattern& save) {
                return !save.folders().empty()
                       && Path(save.folders()).parent_path() == Path(part.folders()).parent_path();
            });
            const bool isFixed = !part.folders().empty() && !containsAny(part.folders(), {"*", "{"});
            const bool isOfACopy = m_made.saves.empty() && part.folders().empty();
            if (std::ranges::none_of(m_made.saves, liesBeside) && !(isInSister && isFixed) && !isOfACopy)
                return faultAt(document["parts"], "a part must lie beside its save, or in a named sister folder");
        }
        return std::move(m_made);
    }

private:
    Failure faultAt(const YAML::Node& node, std::string_view cause) const
    {
        return Failure(
            Error{ErrorKind::Corrupt, m_file, fmt::format("line {}: {}", std::max(node.Mark().line, 0) + 1, cause)});
    }

    Result<std::string> textIn(const YAML::Node& node) const
    {
        if (node.IsMap())
            return faultAt(node, "a pattern that begins with { must be in quotes");
        if (!node.IsScalar())
            return faultAt(node, "a single word or pattern is expected here");
        return node.Scalar();
    }

    Result<std::int64_t> numberIn(const YAML::Node& node) const
    {
        if (const auto number = parseInteger(CAIRN_TRY(textIn(node))))
            return *number;
        return faultAt(node, "a whole number is expected here");
    }

    Result<bool> choiceIn(const YAML::Node& node, std::string_view yes, std::string_view no) const
    {
        const std::string text = CAIRN_TRY(textIn(node));
        if (text != yes && text != no)
            return faultAt(node, fmt::format("`{}` or `{}` is expected here", yes, no));
        return text == yes;
    }

    Result<> addPattern(std::string_view key, const YAML::Node& node, Declaration::Patterns& patterns) const
    {
        const std::string text = CAIRN_TRY(textIn(node));
        auto pattern = Pattern::parse(text);
        if (!pattern)
            return faultAt(node, fmt::format("'{}': {}", text, pattern.error().cause));
        const auto hasField = [&](std::string_view field) { return pattern->has(field); };
        const bool isOrdered = std::ranges::any_of(Words{"step", "epoch", "index", "number", "time"}, hasField);
        if (key == "saves" && !isOrdered)
            return faultAt(node,
                           fmt::format("'{}' needs a {{step}}, {{epoch}}, {{index}}, {{number}} or {{time}}", text));
        if (patterns.size() == mostPatterns)
            return faultAt(node, fmt::format("`{}` may have at most {} patterns", key, mostPatterns));
        patterns.push_back(std::move(*pattern));
        return {};
    }

    Result<> addLines(const YAML::Node& node)
    {
        if (node.IsSequence() && node.size() > mostPatterns)
            return faultAt(node, fmt::format("`lines` may have at most {} patterns", mostPatterns));
        for (std::size_t i = 0; i < (node.IsSequence() ? node.size() : 1); ++i) {
            const YAML::Node item = node.IsSequence() ? node[i] : node;
            const std::string text = CAIRN_TRY(textIn(item));
            auto pattern = LinePattern::parse(text);
            if (!pattern)
                return faultAt(item, fmt::format("'{}': {}", text, pattern.error().cause));
            m_made.lines.push_back(std::move(*pattern));
        }
        return {};
    }

    Declaration::Patterns* patternsOf(std::string_view key)
    {
        static const std::map<std::string_view, Declaration::Patterns Declaration::*> lists{
            {"markers", &Declaration::markers},
            {"saves", &Declaration::saves},
            {"parts", &Declaration::parts},
            {"best", &Declaration::best},
            {"last", &Declaration::last},
            {"final", &Declaration::finals},
            {"unfinished", &Declaration::unfinished},
            {"leftovers", &Declaration::leftovers},
            {"pointers", &Declaration::pointers},
            {"logs", &Declaration::logs},
            {"holds", &Declaration::holds},
            {"needs", &Declaration::needs},
            {"scores", &Declaration::scores},
        };
        const auto found = lists.find(key);
        return found == lists.end() ? nullptr : &(m_made.*found->second);
    }

    Result<> readName(const YAML::Node& value)
    {
        m_made.name = CAIRN_TRY(textIn(value));
        const auto isPlain = [](char c) { return isLetter(c) || isDigit(c) || contains("-_.", {&c, 1}); };
        if (m_made.name.size() > 40 || !std::ranges::all_of(m_made.name, isPlain))
            return faultAt(value, "a name has up to 40 letters, digits, dots and dashes");
        if (!m_isBuiltIn
            && (std::ranges::count(builtInLayouts(), m_made.name, &Declaration::name) > 0
                || m_made.name == "incremental"))
            return faultAt(value, fmt::format("a built-in layout is called {}; choose another name", m_made.name));
        return {};
    }

    Result<> readKey(const YAML::Node& keyNode, const YAML::Node& value)
    {
        const std::string& key = keyNode.Scalar();
        if (Declaration::Patterns* patterns = patternsOf(key)) {
            if (!value.IsSequence())
                return addPattern(key, value, *patterns);
            for (const auto& item : value)
                CAIRN_TRY(addPattern(key, item, *patterns));
        } else if (key == "name") {
            return readName(value);
        } else if (key == "lines") {
            return addLines(value);
        } else if (key == "first_epoch") {
            m_made.firstEpoch = CAIRN_TRY(choiceIn(value, "1", "0")) ? 1 : 0;
        } else if (key == "first_logged_epoch") {
            m_made.firstLoggedEpoch = CAIRN_TRY(choiceIn(value, "1", "0")) ? 1 : 0;
        } else if (key == "strict") {
            m_made.isStrict = CAIRN_TRY(choiceIn(value, "true", "false"));
        } else if (key == "prune") {
            m_made.allowsRules = CAIRN_TRY(choiceIn(value, "allowed", "never"));
        } else if (key == "hook" && m_isBuiltIn) {
            m_made.hook = &layoutNamed(CAIRN_TRY(textIn(value)));
        } else if (key != "version") {
            return faultAt(keyNode, fmt::format("a layout has no key `{}`", key));
        }
        return {};
    }

    const Path& m_file;
    bool m_isBuiltIn;
    Declaration m_made;
};

} // namespace

Result<std::vector<Declaration>> parseDeclarations(const std::string& text, const Path& file, bool areBuiltIn)
{
    std::vector<Declaration> declarations;
    try {
        for (const YAML::Node& document : YAML::LoadAll(text)) {
            if (!document.IsNull())
                declarations.push_back(CAIRN_TRY(DeclarationReader(file, areBuiltIn).read(document)));
        }
    } catch (const YAML::Exception& error) {
        return corrupt(file, "line {}: {}; a pattern that begins with * or {{ must be in quotes",
                       std::max(error.mark.line, 0) + 1, error.msg);
    }
    if (declarations.empty())
        return corrupt(file, "it declares no layout");
    return declarations;
}

} // namespace cairn
