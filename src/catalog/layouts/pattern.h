// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/foldertree.h"

namespace cairn {

/// What the fields of a pattern stood for in one name.
struct Fields {
    std::optional<std::int64_t> step;
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> index;  ///< counts saves, or is their time
    std::optional<std::int64_t> number; ///< may or may not count training
    std::string name;
    std::string save;   ///< the whole name of the save that it belongs to
    std::string stem;   ///< the same without its extension
    std::string series; ///< the name with `*` for all but its text and its `{name}`
};

/// A relative path with wildcards and fields, such as `checkpoints/{name}-{step}.pt`. docs/layouts.md has the rules.
class Pattern {
public:
    /// The error has only a cause.
    static Result<Pattern> parse(std::string_view text);

    const std::string& text() const { return m_text; }
    bool isFolder() const { return m_isFolder; }
    bool has(std::string_view field) const;
    /// All before the last component, as it was written.
    std::string_view folders() const;

    /// Compares the last component. A file may be compressed.
    std::optional<Fields> match(const DirEntry& entry) const;
    bool matches(std::string_view relative) const;
    /// The folder that the pattern would be relative to if its last component lay in `folder`.
    std::optional<Path> rootAbove(Path folder) const;
    /// What it matches beneath `root`, up to `most`.
    std::vector<Path> expand(FolderTree& tree, const Path& root, std::size_t most = SIZE_MAX) const;

private:
    struct Token {
        std::string text; ///< a literal, or the name of a field
        bool isField = false;
    };
    using Component = std::vector<Token>;

    static Result<Component> parseComponent(std::string_view text);
    static std::optional<Fields> matchComponent(const Component& component, std::string_view name);
    static bool matchFrom(std::span<const Token> tokens, std::string_view name, std::size_t at, Fields& fields);

    std::string m_text;
    std::vector<Component> m_components;
    bool m_isFolder = false;
};

} // namespace cairn
