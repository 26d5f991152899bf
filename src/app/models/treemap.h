// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QRectF>

#include <vector>

namespace cairn::app {

/// Divides `area` into one rectangle for each size, as nearly square as the greedy method of Bruls, Huizing and van
/// Wijk makes them. The sizes are above 0, and look best in falling order.
std::vector<QRectF> squarify(const std::vector<double>& sizes, QRectF area);

} // namespace cairn::app
