// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "metrics/logs.h"

namespace cairn {

std::string csvOf(const History& history)
{
    std::vector<std::string> headings{history.axis == Axis::Step ? "step" : "epoch"};
    std::map<double, std::vector<std::string>> rows;
    for (const auto& [name, series] : history.series) {
        for (const Point point : series) {
            std::vector<std::string>& cells = rows[point.step];
            cells.resize(history.series.size() + 1);
            cells[0] = formatNumber(point.step, 17);
            cells[headings.size()] = fmt::format("{}", point.value);
        }
        headings.push_back(containsAny(name, {",", "\"", "\n"}) ? '"' + replaceAll(name, "\"", "\"\"") + '"' : name);
    }
    std::string text = join(headings, ",") + '\n';
    for (const auto& [step, cells] : rows)
        text += join(cells, ",") + '\n';
    return text;
}

} // namespace cairn
