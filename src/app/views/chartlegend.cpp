// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/chartlegend.h"

#include "app/strings.h"
#include "app/views/elidedlabel.h"
#include "app/views/parts.h"

#include <QCheckBox>
#include <QHeaderView>
#include <QMouseEvent>
#include <QScrollBar>
#include <QToolButton>
#include <QTreeWidget>

namespace cairn::app {

QWidget* trainingSwitch(Sweep& sweep, const char* name)
{
    auto* box = new QCheckBox(ChartLegend::tr("Training curves"));
    box->setObjectName(name);
    box->setChecked(sweep.choices().showsTraining);
    QObject::connect(box, &QCheckBox::clicked, &sweep, [&sweep](bool isChecked) {
        sweep.change([&](SweepChoices& choices) { choices.showsTraining = isChecked; });
    });
    QObject::connect(&sweep, &Sweep::changed, box, [box, &sweep] { box->setChecked(sweep.choices().showsTraining); });
    return box;
}

ChartLegend::ChartLegend(QWidget* parent)
    : QFrame(parent)
    , m_heading(new ElidedLabel)
    , m_list(new QTreeWidget)
{
    setProperty("role", "card");
    setMinimumWidth(180);
    m_heading->setObjectName("readOutHeading");
    m_heading->setProperty("role", "caption");
    m_list->setObjectName("legend");
    m_list->setAccessibleName(tr("Legend"));
    m_list->setColumnCount(2);
    m_list->setHeaderHidden(true);
    m_list->setRootIsDecorated(false);
    m_list->setUniformRowHeights(true);
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setMouseTracking(true);
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_list->viewport()->installEventFilter(this);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(8, 8, 6, 4);
    layout->setSpacing(4);
    layout->addWidget(m_heading);
    layout->addWidget(m_list, 1);
}

void ChartLegend::attach(Session& session)
{
    m_session = &session;
    Sweep& sweep = session.sweep();
    QToolButton* all = linkButton("showAllRuns", tr("Show all"));
    static_cast<QBoxLayout*>(layout())->addLayout(rowOf({trainingSwitch(sweep, "legendTraining"), nullptr, all}));
    connect(all, &QToolButton::clicked, this, [&session, &sweep] {
        if (sweep.choices().hiddenRuns.empty())
            session.showOnly({});
        else
            sweep.change([](SweepChoices& choices) { choices.hiddenRuns.clear(); });
    });
    connect(&sweep, &Sweep::changed, all,
            [all, &sweep] { all->setText(sweep.choices().hiddenRuns.empty() ? tr("Hide all") : tr("Show all")); });
    connect(&sweep, &Sweep::highlightChanged, this, &ChartLegend::showHighlight);
    connect(m_list, &QTreeWidget::itemChanged, this, [this, &sweep](QTreeWidgetItem* item) {
        sweep.setShown(m_board->subjects.at(m_list->indexOfTopLevelItem(item)).runs,
                       item->checkState(0) == Qt::Checked);
    });
    connect(m_list, &QTreeWidget::doubleClicked, this, [this](const QModelIndex& index) {
        m_session->reveal(Path(m_board->subjects.at(index.row()).runs.at(0)));
    });
}

void ChartLegend::setBoard(std::shared_ptr<const ChartBoard> board)
{
    m_board = std::move(board);
    const QSignalBlocker quiet(m_list);
    const int count = int(m_board->subjects.size());
    while (m_list->topLevelItemCount() > count)
        delete m_list->takeTopLevelItem(m_list->topLevelItemCount() - 1);
    for (int row = 0; row < count; ++row) {
        const ChartSubject& subject = m_board->subjects[row];
        QTreeWidgetItem* item =
            row < m_list->topLevelItemCount() ? m_list->topLevelItem(row) : new QTreeWidgetItem(m_list);
        item->setText(0, subject.label);
        item->setToolTip(0, asToolTip(subject.label));
        item->setIcon(0, theme::icon("dot", [ink = subject.ink] { return ink.color(); }));
        item->setCheckState(0, subject.shownRuns.empty() ? Qt::Unchecked : Qt::Checked);
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    }
    showReadOut({});
}

void ChartLegend::showReadOut(const ReadOut& readOut)
{
    const bool showsScores = readOut.heading.isEmpty();
    QString heading = readOut.heading;
    if (showsScores)
        heading = m_board->scoreName.isEmpty() ? tr("Runs") : tr("%1 of the best checkpoint").arg(m_board->scoreName);
    else if (m_list->verticalScrollBar()->maximum() > 0)
        heading += tr(" · %1 in the list").arg(readOut.values.size());
    m_heading->setText(heading);
    const QSignalBlocker quiet(m_list);
    const QSignalBlocker paintedOnce(m_list->model());
    qsizetype longest = 6;
    for (int row = 0; row < m_list->topLevelItemCount(); ++row) {
        const ChartSubject& subject = m_board->subjects[row];
        const auto value = readOut.values.find(subject.label);
        QString text = value == readOut.values.end() ? "–" : value->second;
        if (showsScores && subject.score)
            text = shown(formatNumber(*subject.score));
        m_list->topLevelItem(row)->setText(1, text);
        longest = std::max(longest, text.size());
    }
    m_list->setColumnWidth(1, int(longest) * fontMetrics().horizontalAdvance('0') + 10);
    m_list->viewport()->update();
}

void ChartLegend::showHighlight()
{
    const std::set<Path>& highlighted = m_session->sweep().highlighted();
    const auto isHighlighted = [&](const ChartSubject& subject) {
        return std::ranges::any_of(subject.runs, [&](const Path& run) { return highlighted.contains(run); });
    };
    const auto found = std::ranges::find_if(m_board->subjects, isHighlighted);
    m_list->setCurrentItem(m_list->topLevelItem(int(found - m_board->subjects.begin())));
}

bool ChartLegend::eventFilter(QObject*, QEvent* event)
{
    if (event->type() != QEvent::MouseMove && event->type() != QEvent::Leave)
        return false;
    const int row =
        event->type() == QEvent::Leave ? -1 : m_list->indexAt(static_cast<QMouseEvent*>(event)->pos()).row();
    const std::vector<Path> runs = row < 0 ? std::vector<Path>() : m_board->subjects[row].runs;
    m_list->setAutoScroll(false);
    m_session->sweep().highlight({runs.begin(), runs.end()});
    m_list->setAutoScroll(true);
    return false;
}

} // namespace cairn::app
