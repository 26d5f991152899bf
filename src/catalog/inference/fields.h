// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/inference/names.h"

namespace cairn {

/// A name as it is understood among its siblings.
struct Numbering {
    ParsedName name;
    std::optional<double> fractionalEpoch;
    Basis basis = Basis::None;
    bool isInferred = false; ///< the siblings showed which number counts
    bool isRanked = false;   ///< its series leaves a rank open, so several files may be one save
    bool isTimed = false;    ///< only a date or a score tells it from its siblings

    bool isOrdered() const { return name.isNumbered() || isTimed; }
};

/// Splits names, without their extensions, into text and number fields, and compares those that have the same text.
/// Fields that rise together are one axis. One that repeats its values is a rank or makes separate series.
/// `trustsLoners` lets a number count in a name that has no sibling.
std::vector<Numbering> numberNames(const std::vector<std::string_view>& stems, bool trustsLoners);

/// What one name alone says of its number.
Basis basisOf(std::string_view stem, const ParsedName& name);

/// The name with a `*` for each number, which is the same for all its siblings.
std::string skeletonOf(std::string_view name);

} // namespace cairn
