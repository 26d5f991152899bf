// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/table.h"

#include "base/encoding.h"
#include "base/text.h"

#include <algorithm>

namespace cairn::cli {

Table::Table(const std::vector<std::string>& headings)
    : m_rows(1)
{
    for (const std::string& heading : headings) {
        m_alignsRight.push_back(heading.starts_with('>'));
        m_rows[0].push_back(printable(heading.substr(heading.starts_with('>') ? 1 : 0)));
    }
}

void Table::add(std::vector<std::string> cells)
{
    cells.resize(m_alignsRight.size());
    std::ranges::transform(cells, cells.begin(), printable);
    m_rows.push_back(std::move(cells));
}

std::string Table::text(std::string_view indent) const
{
    if (m_rows.size() == 1)
        return {};
    std::vector<std::size_t> widths(m_alignsRight.size());
    for (std::size_t row = 1; row < m_rows.size(); ++row) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            if (!m_rows[row][column].empty())
                widths[column] =
                    std::max({widths[column], characterCount(m_rows[row][column]), characterCount(m_rows[0][column])});
        }
    }
    std::string text;
    for (const std::vector<std::string>& row : m_rows) {
        std::string line(indent);
        for (std::size_t column = 0; column < widths.size(); ++column) {
            if (widths[column] == 0)
                continue;
            const std::string padding(widths[column] - characterCount(row[column]), ' ');
            line.append(m_alignsRight[column] ? padding + row[column] : row[column] + padding).append("  ");
        }
        text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
    }
    return text;
}

} // namespace cairn::cli
