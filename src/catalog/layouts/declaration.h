// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/layouts/pattern.h"
#include "metrics/linepattern.h"

namespace cairn {

class Layout;

/// What one trainer writes, as data. docs/layouts.md describes the keys.
struct Declaration {
    using Patterns = std::vector<Pattern>;

    std::string name;
    const Layout* hook = nullptr; ///< for records that need code

    // Relative to the layout's root.
    Patterns markers;
    Patterns saves;
    Patterns parts;
    Patterns best;
    Patterns last;
    Patterns finals;
    Patterns unfinished;
    Patterns leftovers;
    Patterns pointers;
    Patterns logs;

    // Among the files of a save.
    Patterns holds;
    Patterns needs;
    Patterns scores;

    std::vector<LinePattern> lines; ///< of its printed output

    std::optional<std::int64_t> firstEpoch;
    std::int64_t firstLoggedEpoch = 1;
    bool isStrict = false;
    bool allowsRules = true;

    /// If not, its saves are those that inference or its hook finds.
    bool namesItsSaves() const { return !saves.empty() || !best.empty() || !last.empty() || !finals.empty(); }
};

inline constexpr std::uint64_t largestLayoutFile = 64 * KiB;

/// One for each YAML document. An error names the line. Only the built-in ones may name a hook.
Result<std::vector<Declaration>> parseDeclarations(const std::string& text, const Path& file, bool areBuiltIn = false);

} // namespace cairn
