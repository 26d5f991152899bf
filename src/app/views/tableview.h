// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QTreeView>

namespace cairn::app {

class RowsModel;
struct Rows;

/// A flat, sortable table that draws badges and fits its columns to their contents.
class TableView : public QTreeView {
    Q_OBJECT

public:
    explicit TableView(QWidget* parent = nullptr);

    /// Replaces the model that it starts with.
    void setRowsModel(RowsModel* model);
    void setRows(Rows rows);
    /// The column that takes the spare width, and gives it up first. It is 0 unless set.
    void setStretchColumn(int column, int minimumWidth);
    /// Columns that are shown only while there is room, the last giving way first.
    void setOptionalColumns(std::vector<int> columns);
    void fitColumns();
    /// The selection, as indices into the Rows.
    std::vector<std::size_t> selectedSourceRows() const;

protected:
    bool viewportEvent(QEvent* event) override;

private:
    int contentWidth(int column) const;

    RowsModel* m_model = nullptr;
    int m_stretchColumn = 0;
    int m_stretchMinimum = 110;
    std::vector<int> m_optionalColumns;
};

} // namespace cairn::app
