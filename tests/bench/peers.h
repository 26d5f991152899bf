// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"

#include <QTableView>

#include <memory>

namespace cairn::bench {

// The plain ways to show the same data. The times are in milliseconds, up to the first painting.

double fillStandardTable(int rows);
double plotDirectly(const Series& points, int curves, QSize size);
/// On show, with one row.
std::unique_ptr<QTableView> bareTable();

} // namespace cairn::bench
