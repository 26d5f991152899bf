// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/grid.h"

#include "formats/contents.h"

#include <algorithm>

namespace cairn {

Shape Grid::counts() const
{
    Shape counts(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        counts[axis] = (shape[axis] + box[axis] - 1) / box[axis];
    return counts;
}

std::uint64_t Grid::size() const
{
    return checkedElements(counts()).value_or(0);
}

Shape Grid::coordinatesOf(std::uint64_t number) const
{
    Shape coordinates = counts();
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const std::uint64_t count = coordinates[axis];
        coordinates[axis] = std::int64_t(number % count);
        number /= count;
    }
    return coordinates;
}

Shape Grid::originOf(const Shape& coordinates) const
{
    Shape origin(shape.size());
    std::ranges::transform(coordinates, box, origin.begin(), std::multiplies());
    return origin;
}

Shape Grid::extentAt(const Shape& origin) const
{
    Shape extent(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        extent[axis] = std::min(box[axis], shape[axis] - origin[axis]);
    return extent;
}

} // namespace cairn
