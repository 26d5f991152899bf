// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scalar.h"

namespace cairn {

/// A tensor cut into equal boxes, of which the last along each axis may reach past its end.
struct Grid {
    Shape shape; ///< one that checkedElements() accepts
    Shape box;   ///< of the same rank, with no size below 1

    /// How many boxes there are along each axis.
    Shape counts() const;
    std::uint64_t size() const;
    /// Of the box with that number, counted row-major.
    Shape coordinatesOf(std::uint64_t number) const;
    Shape originOf(const Shape& coordinates) const;
    /// The part of the box at `origin` that lies in the tensor.
    Shape extentAt(const Shape& origin) const;
};

} // namespace cairn
