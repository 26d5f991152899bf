// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <vector>

namespace cairn::cli {

/// Text in aligned columns. Cells are made printable, so a name from a file cannot drive the terminal.
class Table {
public:
    /// A heading that starts with `>` aligns its column to the right.
    explicit Table(const std::vector<std::string>& headings);

    void add(std::vector<std::string> cells);
    /// Empty if there are no rows. A column that has nothing in it is left out.
    std::string text(std::string_view indent = {}) const;

private:
    std::vector<bool> m_alignsRight;
    std::vector<std::vector<std::string>> m_rows;
};

} // namespace cairn::cli
