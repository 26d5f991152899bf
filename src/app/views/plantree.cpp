// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/plantree.h"

#include "app/views/cells.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <set>

namespace cairn::app {
namespace {

/// Leaves the room of a check box in the rows that have none, so that the names line up.
class NameDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        if (option->features.testFlag(QStyleOptionViewItem::HasCheckIndicator))
            return;
        option->features |= QStyleOptionViewItem::HasDecoration;
        option->decorationSize = {15, 15};
    }
};

} // namespace

PlanTree::PlanTree(const Session& session, std::vector<Path> paths, QWidget* parent)
    : QTreeView(parent)
    , m_model(new PlanTreeModel(session, std::move(paths), this))
{
    setObjectName("planTree");
    setAccessibleName(tr("Plan"));
    setHeader(new CellHeader(this));
    QTreeView::setModel(m_model);
    setItemDelegate(new CellDelegate(this));
    setItemDelegateForColumn(PlanTreeModel::Name, new NameDelegate(this));
    setUniformRowHeights(true);
    setIndentation(18);
    setTextElideMode(Qt::ElideNone);
    header()->setStretchLastSection(true);

    const auto remember = [this](const QModelIndex& index) {
        if (!m_isRenewing)
            m_expanded[m_model->runAt(index)] = isExpanded(index);
    };
    connect(this, &QTreeView::expanded, this, remember);
    connect(this, &QTreeView::collapsed, this, remember);
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (!m_isRenewing && index.isValid())
            Q_EMIT visited(m_model->runAt(index), itemAt(index));
    });
}

Path PlanTree::itemAt(const QModelIndex& index) const
{
    const PlanLine* line = m_model->lineAt(index);
    return line ? line->item.path : Path();
}

void PlanTree::setPlan(const Preview& plan, const Path& base, const Path& plotted)
{
    constexpr std::size_t mostRowsUnfolded = 40;
    const QScopedValueRollback renewing(m_isRenewing, true);
    const Path currentRun = currentIndex().isValid() ? m_model->runAt(currentIndex()) : plotted;
    const Path currentItem = itemAt(currentIndex());
    const int scroll = verticalScrollBar()->value();
    m_model->setPlan(plan, base);

    const bool isShort = m_model->rowCount() == 1 || plan.items.size() + plan.keep.size() <= mostRowsUnfolded;
    for (int row = 0; row < m_model->rowCount(); ++row) {
        const QModelIndex run = m_model->index(row, 0);
        const auto chosen = m_expanded.find(m_model->runAt(run));
        if (chosen == m_expanded.end() ? isShort : chosen->second)
            expand(run);
        if (m_model->runAt(run) != currentRun)
            continue;
        QModelIndex current = run;
        for (int line = 0; line < m_model->rowCount(run); ++line)
            current = itemAt(m_model->index(line, 0, run)) == currentItem ? m_model->index(line, 0, run) : current;
        setCurrentIndex(current);
    }
    fitColumns();
    doItemsLayout();
    verticalScrollBar()->setValue(scroll);
}

/// By the longest name of all, folded away or not.
void PlanTree::fitColumns()
{
    QFont strong = font();
    strong.setWeight(QFont::DemiBold);
    const QFontMetrics metrics(strong);
    const auto [name, owner] = m_model->longestTexts();
    constexpr int checkBoxAndMargins = 48;
    constexpr int badgeMargins = 30;
    setColumnWidth(PlanTreeModel::Name,
                   std::max(metrics.horizontalAdvance(name) + 2 * indentation() + checkBoxAndMargins, 200));
    setColumnWidth(PlanTreeModel::Action,
                   std::max(metrics.horizontalAdvance(owner), metrics.horizontalAdvance(tr("Compress")))
                       + badgeMargins);
    setColumnWidth(PlanTreeModel::Size, metrics.horizontalAdvance("88.8 MB") + 3 * cellMargin);
    setColumnWidth(PlanTreeModel::Reasons, 160);
}

std::vector<PlanItem> PlanTree::selectedItems() const
{
    std::set<const PlanLine*> lines;
    for (const QModelIndex& index : selectionModel()->selectedRows()) {
        lines.insert(m_model->lineAt(index));
        for (int row = 0; row < m_model->rowCount(index); ++row)
            lines.insert(m_model->lineAt(m_model->index(row, 0, index)));
    }
    std::vector<PlanItem> items;
    for (const PlanLine* line : lines) {
        if (line && line->kind != PlanLine::Kind::Part)
            items.push_back(line->item);
    }
    return items;
}

} // namespace cairn::app
