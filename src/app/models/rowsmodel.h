// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scalar.h"
#include "app/jobs/jobrunner.h"
#include "app/theme.h"

#include <QAbstractTableModel>
#include <QPointF>

#include <functional>
#include <optional>

namespace cairn::app {

struct Badge {
    QString text;
    Tone tone = Tone::Plain;
};

struct Column {
    QString title;
    QString help;
    bool isNumeric = false;
    bool exportsText = false; ///< its numbers serve only for sorting
};

struct Cell {
    QString text;
    /// What it sorts by, if not its text. In a numeric column a cell without one, or with NaN, always comes last.
    std::optional<double> number;
    Tone tone = Tone::Plain;
    QString toolTip;
    QList<Badge> badges;
    std::optional<double> bar; ///< from 0 to 1, drawn beside the text
    QList<QPointF> sparkline;
};

/// A table whose cells are made as they are shown, so that a million rows cost nothing up front.
struct Rows {
    QList<Column> columns;
    std::size_t count = 0;
    std::function<Cell(std::size_t row, int column)> cell;
    /// If both the old Rows and the new have these, and the same identity, a view keeps its place and its selection.
    std::string identity;
    std::function<std::string(std::size_t row)> key;
};

Cell numberCell(std::optional<double> number);
Cell bytesCell(std::uint64_t bytes);
Cell valueCell(const std::optional<Scalar>& value);
/// How long ago that was.
Cell ageCell(std::int64_t nanoseconds);
Cell badgeCell(const QString& text, Tone tone, const QString& toolTip = {});

/// What a model answers for a role. The cell is made only if the role needs it.
QVariant dataOf(const std::function<Cell()>& cell, bool alignsRight, int role);

/// A read-only, sortable model of Rows.
class RowsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    static constexpr int cellRole = Qt::UserRole;

    using QAbstractTableModel::QAbstractTableModel;

    /// Keeps sorting by the column of the same title, if there is one.
    void setRows(Rows rows);
    const Rows& rows() const { return m_rows; }
    /// Has large tables sorted on a worker. Their cells must then depend only on what the Rows own.
    void sortWith(JobRunner& jobs) { m_sorting.emplace(jobs); }
    /// The cells have changed, but not which rows there are.
    void refreshCells();

    /// Between a row of the model and its index in the Rows.
    std::size_t sourceRow(int row) const { return m_order[row]; }
    int rowOfSource(std::size_t source) const { return m_rowOf[source]; }
    int sortColumn() const { return m_sortColumn; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// A column of -1 restores the order of the Rows.
    void sort(int column, Qt::SortOrder order) override;

private:
    void adoptOrder(std::vector<std::size_t> order);
    void showOrder(std::vector<std::size_t> order);
    bool sortsLater() const;
    void sortLater();

    std::optional<LatestJob> m_sorting;

    Rows m_rows;
    std::vector<std::size_t> m_order;
    std::vector<int> m_rowOf;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

} // namespace cairn::app

Q_DECLARE_METATYPE(cairn::app::Cell)
