// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/preview.h"
#include "app/models/rowsmodel.h"

#include <vector>

namespace cairn::app {

/// One row of a plan.
struct PlanLine {
    enum class Kind { Changes, Part, Stays };

    Kind kind = Kind::Changes; ///< a part is counted in the size of the line before it
    Badge action;
    PlanItem item;

    Cell actionCell() const { return badgeCell(action.text, action.tone); }
    Cell sizeCell() const { return kind == Kind::Part ? Cell() : bytesCell(item.bytes); }
    Cell whyCell() const;
};

/// What changes first, then what is passed over, then what is kept.
std::vector<PlanLine> linesOf(const Preview& plan);

/// As a flat table. Paths are shown from `base`.
Rows planRows(const Preview& plan, const Path& base);

/// A path from `base`, or whole if it lies elsewhere.
QString nameFrom(const Path& path, const Path& base);

/// Shortens long names, but only by what they all have in common at either end.
QStringList withoutSharedEnds(QStringList names, qsizetype longest);

} // namespace cairn::app
