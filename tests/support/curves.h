// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "base/text.h"

#include <QString>

namespace cairn::test {

/// "loss 1:0.5 2:0.25; acc 1:0.9", so that a failure reads like a diff.
inline QString textOf(const History& history)
{
    std::vector<std::string> lines;
    for (const auto& [name, series] : history.series) {
        lines.push_back(name);
        for (const Point point : series)
            lines.back() += fmt::format(" {}:{}", point.step, formatNumber(point.value, 7));
    }
    return QString::fromStdString(join(lines, "; "));
}

} // namespace cairn::test
