// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QTableView>

#include <set>

namespace cairn::app {

class RowsModel;
struct Rows;

/// A sortable table of Rows that fits its columns to their contents, and keeps its place when the rows are renewed.
class TableView : public QTableView {
    Q_OBJECT

public:
    explicit TableView(QWidget* parent = nullptr);

    /// Replaces the model that it starts with.
    void setRowsModel(RowsModel* model);
    RowsModel& rowsModel() const { return *m_model; }
    void setRows(Rows rows);
    /// What it says while it has no rows.
    void setEmptyText(const QString& text);
    /// The column that takes the spare width, and gives it up first. It is 0 unless set.
    void setStretchColumn(int column, int minimumWidth);
    /// Columns that are shown only while there is room, the last giving way first.
    void setOptionalColumns(std::vector<int> columns);
    void fitColumns();
    /// The selection, as indices into the Rows.
    std::vector<std::size_t> selectedSourceRows() const;
    /// The same, by the Rows' keys.
    std::vector<std::string> selectedKeys() const;
    void selectKeys(const std::set<std::string>& keys);
    /// Tints the rows of these keys.
    void setHighlightedKeys(std::set<std::string> keys);
    /// Whether the selection is changing because the rows are, and not by the user's doing.
    bool isRenewing() const { return m_isRenewing; }

Q_SIGNALS:
    /// The key of the row under the mouse, or an empty one. It needs mouse tracking.
    void hovered(const std::string& key);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    int contentWidth(int column) const;
    void rememberPlace();
    void restorePlace();

    RowsModel* m_model = nullptr;
    int m_stretchColumn = 0;
    int m_stretchMinimum = 110;
    std::vector<int> m_optionalColumns;
    QString m_emptyText;
    bool m_isRenewing = false;
    std::string m_identity;
    std::set<std::string> m_selectedKeys;
    std::set<std::string> m_highlightedKeys;
    int m_scroll = 0;
};

} // namespace cairn::app
