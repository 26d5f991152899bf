// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/columnchooser.h"

#include "app/strings.h"

#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace cairn::app {

ColumnChooser::ColumnChooser(const Leaderboard& board, Sweep& sweep, QWidget* parent)
    : QDialog(parent)
    , m_chosen(board.columns)
{
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Columns"));
    resize(560, 520);
    auto* search = new QLineEdit(this);
    search->setObjectName("columnSearch");
    search->setPlaceholderText(tr("Search parameters and metrics"));
    search->setAccessibleName(search->placeholderText());
    auto* list = new QTreeWidget(this);
    list->setObjectName("columnList");
    list->setAccessibleName(tr("Columns"));
    list->setHeaderLabels({tr("Name"), tr("Value"), tr("Best"), tr("Last"), tr("Min"), tr("Max")});
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    list->header()->setDefaultSectionSize(54);
    list->header()->setStretchLastSection(false);
    list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close, this);
    const QPushButton* automatic = buttons->addButton(tr("The Parameters That &Differ"), QDialogButtonBox::ResetRole);
    buttons->button(QDialogButtonBox::Close)->setDefault(true);
    auto* layout = new QVBoxLayout(this);
    for (QWidget* part : std::initializer_list<QWidget*>{search, list, buttons})
        layout->addWidget(part);

    const auto offer = [this](QTreeWidgetItem* item, int column, const std::string& key) {
        item->setData(column, Qt::UserRole, QByteArray::fromStdString(key));
        item->setCheckState(column, std::ranges::count(m_chosen, key) > 0 ? Qt::Checked : Qt::Unchecked);
    };
    QList<QTreeWidgetItem*> items;
    for (const std::string& name : board.metrics) {
        items << new QTreeWidgetItem({shown(name)});
        for (const Statistic statistic : {Statistic::Best, Statistic::Last, Statistic::Min, Statistic::Max}) {
            if (statistic != Statistic::Best || guessDirection(name))
                offer(items.back(), 2 + int(statistic), columnKey(statistic, name));
        }
    }
    for (const std::string& name : board.parameters) {
        items << new QTreeWidgetItem({shown(name)});
        offer(items.back(), 1, columnKey({}, name));
    }
    list->addTopLevelItems(items);

    connect(search, &QLineEdit::textChanged, this, [items](const QString& text) {
        for (QTreeWidgetItem* item : items)
            item->setHidden(!item->text(0).contains(text, Qt::CaseInsensitive));
    });
    connect(list, &QTreeWidget::itemChanged, this, [this, &sweep](const QTreeWidgetItem* item, int column) {
        const std::string key = item->data(column, Qt::UserRole).toByteArray().toStdString();
        std::erase(m_chosen, key);
        if (item->checkState(column) == Qt::Checked)
            m_chosen.push_back(key);
        sweep.change([this](SweepChoices& choices) { choices.columns = m_chosen; });
    });
    connect(automatic, &QPushButton::clicked, this, [this, &sweep] {
        sweep.change([](SweepChoices& choices) { choices.columns.reset(); });
        accept();
    });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

} // namespace cairn::app
