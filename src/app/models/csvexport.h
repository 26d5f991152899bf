// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/rowsmodel.h"

namespace cairn::app {

/// The table in its present order, with numbers in full. Text that a spreadsheet would take for a number, a date or a
/// formula is written as `="text"`, so that it stays text.
QByteArray csvOf(const RowsModel& model);

} // namespace cairn::app
