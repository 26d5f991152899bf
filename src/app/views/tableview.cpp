// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/tableview.h"

#include "app/models/rowsmodel.h"
#include "app/views/cells.h"

#include <QEvent>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>

#include <algorithm>

namespace cairn::app {

TableView::TableView(QWidget* parent)
    : QTableView(parent)
{
    setHorizontalHeader(new CellHeader(this));
    horizontalHeader()->setSectionsClickable(true);
    horizontalHeader()->setMinimumSectionSize(20);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 10);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setTextElideMode(Qt::ElideMiddle);
    setItemDelegate(new CellDelegate(this));
    setRowsModel(new RowsModel(this));
    setSortingEnabled(true);
}

void TableView::setRowsModel(RowsModel* model)
{
    m_model = model;
    connect(model, &RowsModel::modelAboutToBeReset, this, &TableView::rememberPlace);
    setModel(model);
    connect(model, &RowsModel::dataChanged, this, &TableView::fitColumns);
    connect(model, &RowsModel::modelReset, this, &TableView::restorePlace);
}

void TableView::rememberPlace()
{
    m_isRenewing = true;
    m_identity = m_model->rows().identity;
    m_scroll = verticalScrollBar()->value();
    const std::vector<std::string> keys = selectedKeys();
    m_selectedKeys = {keys.begin(), keys.end()};
}

void TableView::restorePlace()
{
    const QSignalBlocker alreadySorted(horizontalHeader());
    horizontalHeader()->setSortIndicator(m_model->sortColumn(), horizontalHeader()->sortIndicatorOrder());
    const Rows& rows = m_model->rows();
    const bool isSame = !m_identity.empty() && rows.identity == m_identity;
    if (isSame)
        selectKeys(m_selectedKeys);
    updateGeometries();
    verticalScrollBar()->setValue(isSame ? m_scroll : 0);
    m_isRenewing = false;
}

void TableView::selectKeys(const std::set<std::string>& keys)
{
    const Rows& rows = m_model->rows();
    std::set<int> wanted;
    for (std::size_t row = 0; rows.key && !keys.empty() && row < rows.count; ++row) {
        if (keys.contains(rows.key(row)))
            wanted.insert(m_model->rowOfSource(row));
    }
    QItemSelection selection;
    for (auto row = wanted.begin(); row != wanted.end();) { // in ranges, since a view pays for each
        const int first = *row;
        int last = first;
        for (++row; row != wanted.end() && *row == last + 1; ++row)
            ++last;
        selection.select(m_model->index(first, 0), m_model->index(last, 0));
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    if (!selection.isEmpty())
        selectionModel()->setCurrentIndex(selection.first().topLeft(), QItemSelectionModel::NoUpdate);
}

void TableView::setHighlightedKeys(std::set<std::string> keys)
{
    m_highlightedKeys = std::move(keys);
    viewport()->update();
}

void TableView::setRows(Rows rows)
{
    m_model->setRows(std::move(rows));
    fitColumns();
}

void TableView::setEmptyText(const QString& text)
{
    m_emptyText = text;
    viewport()->update();
}

void TableView::setStretchColumn(int column, int minimumWidth)
{
    m_stretchColumn = column;
    m_stretchMinimum = minimumWidth;
}

void TableView::setOptionalColumns(std::vector<int> columns)
{
    m_optionalColumns = std::move(columns);
    fitColumns();
}

std::vector<std::size_t> TableView::selectedSourceRows() const
{
    std::vector<std::size_t> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom() && range.left() == 0; ++row)
            rows.push_back(m_model->sourceRow(row));
    }
    return rows;
}

std::vector<std::string> TableView::selectedKeys() const
{
    std::vector<std::string> keys;
    for (const std::size_t row : m_model->rows().key ? selectedSourceRows() : std::vector<std::size_t>())
        keys.push_back(m_model->rows().key(row));
    return keys;
}

/// From a sample of the rows, the first and last among them.
int TableView::contentWidth(int column) const
{
    constexpr int sampleSize = 24;
    constexpr int widestColumn = 320;
    const QString title = m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString();
    int width = fontMetrics().horizontalAdvance(title) + 2 * cellMargin + CellHeader::arrowSize - 4;
    QStyleOptionViewItem option;
    initViewItemOption(&option);
    const int count = std::min(m_model->rowCount(), sampleSize);
    for (int i = 0; i < count; ++i) {
        const int row = count > 1 ? int(std::int64_t(i) * (m_model->rowCount() - 1) / (count - 1)) : 0;
        width = std::max(width, itemDelegate()->sizeHint(option, m_model->index(row, column)).width() + 2);
    }
    return std::min(width, std::clamp(viewport()->width() * 2 / 5, 120, widestColumn));
}

void TableView::fitColumns()
{
    if (!isVisible()) // it is fitted when it is shown
        return;
    const int count = m_model->columnCount();
    int room = viewport()->width();
    for (int column = 0; column < count; ++column) {
        if (column != m_stretchColumn && !isColumnHidden(column)
            && std::ranges::count(m_optionalColumns, column) == 0) {
            setColumnWidth(column, contentWidth(column));
            room -= columnWidth(column);
        }
    }
    const int reserved =
        m_optionalColumns.empty() || count == 0 ? 0 : std::max(contentWidth(m_stretchColumn), m_stretchMinimum);
    for (const int column : m_optionalColumns) {
        const int width = column < count && room > reserved ? contentWidth(column) : room + 1;
        const bool fits = room - width >= reserved;
        setColumnHidden(column, !fits);
        setColumnWidth(column, width);
        room -= fits ? width : 0;
    }
    setColumnWidth(m_stretchColumn, std::max(room, m_stretchMinimum));
}

bool TableView::viewportEvent(QEvent* event)
{
    const bool handled = QTableView::viewportEvent(event);
    if (event->type() == QEvent::Resize || event->type() == QEvent::Show)
        fitColumns();
    if (event->type() == QEvent::MouseMove && m_model->rows().key) {
        const int row = rowAt(static_cast<QMouseEvent*>(event)->pos().y());
        Q_EMIT hovered(row < 0 ? std::string() : m_model->rows().key(m_model->sourceRow(row)));
    } else if (event->type() == QEvent::Leave) {
        Q_EMIT hovered({});
    }
    return handled;
}

void TableView::paintEvent(QPaintEvent* event)
{
    QTableView::paintEvent(event);
    QPainter painter(viewport());
    for (int row = std::max(rowAt(0), 0); !m_highlightedKeys.empty() && row < m_model->rowCount(); ++row) {
        const QRect area(0, rowViewportPosition(row), viewport()->width(), rowHeight(row));
        if (area.top() > viewport()->height())
            break;
        if (m_highlightedKeys.contains(m_model->rows().key(m_model->sourceRow(row))))
            painter.fillRect(area, theme::withAlpha(theme::color(Tone::Accent), 26));
    }
    if (m_model->rowCount() > 0)
        return;
    painter.setPen(theme::colors().muted);
    painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
}

} // namespace cairn::app
