// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/tableview.h"

#include "app/models/rowsmodel.h"

#include <QEvent>
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

#include <algorithm>

namespace cairn::app {
namespace {

constexpr int cellMargin = 7;
constexpr int badgePadding = 7;
constexpr int badgeGap = 6;
constexpr int widestColumn = 300;

QFont badgeFont(QFont font)
{
    font.setPointSizeF(font.pointSizeF() - 1);
    font.setWeight(QFont::Medium);
    return font;
}

int widthOf(const Badge& badge, const QFont& font)
{
    return QFontMetrics(badgeFont(font)).horizontalAdvance(badge.text) + 2 * badgePadding;
}

int widthOf(const QList<Badge>& badges, const QFont& font)
{
    int width = 0;
    for (const Badge& badge : badges)
        width += widthOf(badge, font) + badgeGap;
    return width;
}

/// Text in its own colour, selected or not, and then badges.
class CellDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
        const auto badges = index.data(RowsModel::badgesRole).value<QList<Badge>>();
        const QRect area = option.rect.adjusted(cellMargin, 0, -cellMargin, 0);
        // The end of a name and the start of a sentence say the most.
        const Qt::TextElideMode elide = index.column() == 0 ? option.textElideMode : Qt::ElideRight;
        QString text =
            option.fontMetrics.elidedText(index.data().toString(), elide, area.width() - widthOf(badges, option.font));
        if (elide == Qt::ElideLeft && text.startsWith(u'…') && text.contains('/'))
            text = u'…' + text.mid(text.indexOf('/')); // no half words

        painter->save();
        painter->setClipRect(option.rect);
        painter->setFont(option.font);
        painter->setPen(index.data(Qt::ForegroundRole).value<QColor>());
        painter->drawText(area, index.data(Qt::TextAlignmentRole).toInt(), text);
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setFont(badgeFont(option.font));
        int left = area.left() + (text.isEmpty() ? 0 : option.fontMetrics.horizontalAdvance(text) + badgeGap);
        for (const Badge& badge : badges) {
            const int height = option.fontMetrics.height() + 2;
            const QRect pill(left, area.center().y() - height / 2 + 1, widthOf(badge, option.font), height);
            painter->setPen(Qt::NoPen);
            painter->setBrush(option.state & QStyle::State_Selected && badge.tone == Tone::Accent
                                  ? theme::surface
                                  : theme::tint(badge.tone));
            painter->drawRoundedRect(pill, height / 2.0, height / 2.0);
            painter->setPen(theme::color(badge.tone));
            painter->drawText(pill, Qt::AlignCenter, badge.text);
            left += pill.width() + badgeGap;
        }
        painter->restore();
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const auto badges = index.data(RowsModel::badgesRole).value<QList<Badge>>();
        return {option.fontMetrics.horizontalAdvance(index.data().toString()) + widthOf(badges, option.font)
                    + 2 * cellMargin + 2,
                option.fontMetrics.height() + 10};
    }
};

/// Headings that line up with their cells. The sort arrow sits beside the title, on its inner side.
class Header final : public QHeaderView {
public:
    static constexpr int arrowSize = 11;

    explicit Header(QWidget* parent)
        : QHeaderView(Qt::Horizontal, parent)
    {
    }

protected:
    void paintSection(QPainter* painter, const QRect& area, int section) const override
    {
        const bool sorted = section == sortIndicatorSection();
        const int alignment = model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole).toInt();
        const QRect inner = area.adjusted(cellMargin, 0, -cellMargin, 0);
        const QString title = model()->headerData(section, Qt::Horizontal).toString();
        QRect text;
        painter->setPen(theme::border);
        painter->drawLine(area.bottomLeft(), area.bottomRight());
        painter->setPen(sorted ? theme::text : theme::muted);
        painter->drawText(inner, alignment, fontMetrics().elidedText(title, Qt::ElideMiddle, inner.width()), &text);
        if (sorted) {
            const int left = alignment & Qt::AlignRight ? text.left() - arrowSize - 1 : text.right() + 3;
            const QRect arrow(left, area.center().y() - arrowSize / 2 + 1, arrowSize, arrowSize);
            (sortIndicatorOrder() == Qt::AscendingOrder ? m_up : m_down).paint(painter, arrow);
        }
    }

private:
    QIcon m_up = theme::icon("up");
    QIcon m_down = theme::icon("down");
};

} // namespace

TableView::TableView(QWidget* parent)
    : QTreeView(parent)
{
    setRootIsDecorated(false);
    setItemsExpandable(false);
    setUniformRowHeights(true);
    setHeader(new Header(this));
    setTextElideMode(Qt::ElideMiddle);
    setItemDelegate(new CellDelegate(this));
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setResizeContentsPrecision(100);
    header()->setSortIndicator(-1, Qt::AscendingOrder);
    setRowsModel(new RowsModel(this));
    setSortingEnabled(true);
}

void TableView::setRowsModel(RowsModel* model)
{
    m_model = model;
    setModel(model);
    connect(model, &RowsModel::dataChanged, this, &TableView::fitColumns);
    connect(model, &RowsModel::modelReset, this, [this] {
        const QSignalBlocker alreadySorted(header());
        header()->setSortIndicator(m_model->sortColumn(), header()->sortIndicatorOrder());
    });
}

void TableView::setRows(Rows rows)
{
    m_model->setRows(std::move(rows));
    fitColumns();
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
        for (int row = range.top(); row <= range.bottom(); ++row)
            rows.push_back(m_model->sourceRow(row));
    }
    return rows;
}

int TableView::contentWidth(int column) const
{
    const int heading =
        fontMetrics().horizontalAdvance(m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
    const int widest = std::clamp(viewport()->width() * 2 / 5, 120, widestColumn);
    return std::min(std::max(sizeHintForColumn(column) + 2, heading + 2 * cellMargin + Header::arrowSize - 4), widest);
}

void TableView::fitColumns()
{
    const int count = header()->count();
    int room = viewport()->width();
    for (int column = 0; column < count; ++column) {
        if (column != m_stretchColumn && !isColumnHidden(column)
            && std::ranges::count(m_optionalColumns, column) == 0) {
            setColumnWidth(column, contentWidth(column));
            room -= columnWidth(column);
        }
    }
    for (const int column : m_optionalColumns) {
        if (column >= count)
            continue;
        const bool fits = room - contentWidth(column) >= contentWidth(m_stretchColumn);
        setColumnHidden(column, !fits);
        setColumnWidth(column, contentWidth(column));
        room -= fits ? contentWidth(column) : 0;
    }
    setColumnWidth(m_stretchColumn, std::max(room, m_stretchMinimum));
}

bool TableView::viewportEvent(QEvent* event)
{
    const bool handled = QTreeView::viewportEvent(event);
    if (event->type() == QEvent::Resize)
        fitColumns();
    return handled;
}

} // namespace cairn::app
