// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/treemap.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn::app {

std::vector<QRectF> squarify(const std::vector<double>& sizes, QRectF area)
{
    std::vector<QRectF> tiles;
    double left = std::reduce(sizes.begin(), sizes.end());
    while (tiles.size() < sizes.size() && !area.isEmpty()) {
        // Tiles join a strip along the shorter side for as long as that makes its worst one squarer.
        const bool isWide = area.width() >= area.height();
        const double side = isWide ? area.height() : area.width();
        const double depth = isWide ? area.width() : area.height();
        double strip = 0;
        double worst = HUGE_VAL;
        std::size_t end = tiles.size();
        for (double smallest = HUGE_VAL, largest = 0; end < sizes.size(); strip += sizes[end++]) {
            smallest = std::min(smallest, sizes[end]);
            largest = std::max(largest, sizes[end]);
            const double sum = strip + sizes[end];
            const double thickness = depth * sum / left;
            const double ratio = std::max(side * largest / sum / thickness, thickness / (side * smallest / sum));
            if (ratio > worst)
                break;
            worst = ratio;
        }
        const double thickness = depth * std::min(strip / left, 1.0);
        for (double offset = 0; tiles.size() < end;) {
            const double length = side * sizes[tiles.size()] / strip;
            tiles.push_back(isWide ? QRectF(area.left(), area.top() + offset, thickness, length)
                                   : QRectF(area.left() + offset, area.top(), length, thickness));
            offset += length;
        }
        area.adjust(isWide ? thickness : 0, isWide ? 0 : thickness, 0, 0);
        left -= strip;
    }
    tiles.resize(sizes.size());
    return tiles;
}

} // namespace cairn::app
