// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/seriesbar.h"

#include "app/strings.h"

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include <memory>

namespace cairn::app {

SeriesBar::SeriesBar(QWidget* parent)
    : QWidget(parent)
    , m_grid(new QGridLayout(this))
{
    m_grid->setContentsMargins({});
    m_grid->setColumnStretch(0, 1);
}

void SeriesBar::showRun(const Run& run)
{
    constexpr int mostRows = 3; // the rest appear as these are settled
    while (const auto item = std::unique_ptr<QLayoutItem>(m_grid->takeAt(0))) {
        item->widget()->setObjectName({});
        item->widget()->hide();
        item->widget()->deleteLater();
    }
    int rows = 0;
    for (const bool wantsChosen : {false, true}) {
        for (const auto& [series, members] : seriesOf(run)) {
            const auto evidence = run.evidence.find(series);
            if (evidence == run.evidence.end() || evidence->second.isChosen != wantsChosen || rows == mostRows)
                continue;
            const bool isOpen =
                members.size() > 1 && run.doubtAbout(*members[0]) && members[0]->basis != Basis::Registered;
            if (wantsChosen || isOpen)
                addRow(rows++, members, evidence->second);
        }
    }
    setVisible(rows > 0);
}

void SeriesBar::addRow(int row, const std::vector<const Checkpoint*>& members, const Evidence& evidence)
{
    auto* text = new QLabel(shown(describe(members[0]->series, evidence)) + '.', this);
    text->setObjectName("seriesEvidence");
    text->setProperty("role", "note");
    text->setTextFormat(Qt::PlainText);
    text->setWordWrap(true);
    m_grid->addWidget(text, row, 0);
    const auto addButton = [&](int column, const char* name, const QString& label, const QString& toolTip,
                               std::optional<bool> areSaves) {
        auto* button = new QPushButton(label, this);
        button->setObjectName(name);
        button->setProperty("role", "small");
        button->setToolTip(toolTip);
        m_grid->addWidget(button, row, column);
        connect(button, &QPushButton::clicked, this,
                [this, member = members[0]->path, areSaves] { Q_EMIT markRequested(member, areSaves); });
    };
    if (evidence.isChosen)
        return addButton(2, "unmarkSeries", tr("Unmark"), tr("Let the evidence decide again"), std::nullopt);
    addButton(1, "markSaves", tr("They Are Saves"), tr("They are saves of one run, and rules may thin them"), true);
    addButton(2, "markNever", tr("Never Prune"), tr("No rule is ever to remove them"), false);
}

} // namespace cairn::app
