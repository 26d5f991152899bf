// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"

namespace cairn {

/// Collects the rows of a log whose columns have no fixed names, and then works out its axis.
class RowTable {
public:
    /// Whether a column of this name counts steps or epochs.
    static bool isAxis(std::string_view column);

    /// Whether a column of this name may say which checkpoint was scored.
    static bool namesCheckpoint(std::string_view column);

    /// A number for the name, to pass to set().
    std::size_t column(std::string_view name);
    void startRow() { ++m_rows; }
    void set(std::size_t column, double value) { m_columns[column].cells.push_back({double(m_rows), value}); }
    /// Text matters only in a column that says whether the row is from training or validation, or of which checkpoint.
    void setText(std::size_t column, std::string_view text);

    /// For each whole number in that column, the step of its row.
    std::map<std::int64_t, double> stepsBy(std::string_view column) const;

    /// Fails as Unsupported if no column counts steps or epochs, or names a checkpoint.
    Result<History> finish(const Path& path) &&;

private:
    struct Column {
        std::string name;
        bool namesPhase = false;
        bool namesCheckpoint = false;
        Series cells; ///< `step` is the row, from 1
    };

    /// By row, the values of the best-ranked column among `names`; NaN in a row without one. Empty if there is none.
    std::vector<double> axisValues(std::initializer_list<std::string_view> names) const;
    /// Makes each fold a phase of its own, if there are several. Otherwise the second would read as a resume.
    bool splitPhasesBy(std::string_view column);
    void dropPhasesThatFollowEachOther(const std::vector<double>& places);
    History scoresOfNamedCheckpoints() const;

    std::size_t m_rows = 0;
    std::vector<Column> m_columns;
    std::map<std::string, std::size_t, std::less<>> m_columnByName;
    std::vector<std::string> m_phases{""};
    std::vector<std::uint8_t> m_phaseOfRow;
    std::map<std::size_t, std::string> m_checkpointOfRow;
};

} // namespace cairn
