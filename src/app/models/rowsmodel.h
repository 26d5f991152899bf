// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/theme.h"

#include <QAbstractTableModel>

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
};

struct Cell {
    QString text;
    /// What it sorts by, if not its text. In a numeric column a cell without one, or with NaN, always comes last.
    std::optional<double> number;
    Tone tone = Tone::Plain;
    QString toolTip;
    QList<Badge> badges;
};

/// A table whose cells are made as they are shown, so that a million rows cost nothing up front.
struct Rows {
    QList<Column> columns;
    std::size_t count = 0;
    std::function<Cell(std::size_t row, int column)> cell;
};

Cell numberCell(std::optional<double> number);
Cell bytesCell(std::uint64_t bytes);

/// A read-only, sortable model of Rows.
class RowsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    static constexpr int badgesRole = Qt::UserRole;

    using QAbstractTableModel::QAbstractTableModel;

    /// Keeps sorting by the column of the same title, if there is one.
    void setRows(Rows rows);
    void clearRows() { setRows({m_rows.columns}); }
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
    void arrange();

    Rows m_rows;
    std::vector<std::size_t> m_order;
    std::vector<int> m_rowOf;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

} // namespace cairn::app

Q_DECLARE_METATYPE(cairn::app::Badge)
