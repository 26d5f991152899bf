// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"
#include "metrics/printedline.h"

namespace cairn {

/// Part of a printed line, with a field for each number: `E{epoch} * score={val_score}`. `*` is any text, and a space
/// is any run of spaces.
class LinePattern {
public:
    /// The error has only a cause.
    static Result<LinePattern> parse(std::string_view text);

    std::optional<PrintedLine> match(std::string_view line) const;

private:
    struct Piece {
        std::string text; ///< a literal, or the name of a field
        bool isField = false;
    };
    /// What lies between two stars.
    using Stretch = std::vector<Piece>;

    /// Takes the stretch off the start of `text`, if it is there.
    static bool take(const Stretch& stretch, std::string_view& text, PrintedLine& found);

    std::vector<Stretch> m_stretches;
};

} // namespace cairn
