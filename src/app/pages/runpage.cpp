// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/runpage.h"

#include "app/folderclock.h"
#include "app/models/checkpointmodel.h"
#include "app/models/leaderboard.h"
#include "app/plots/runplot.h"
#include "app/strings.h"
#include "ui_runpage.h"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>

#include <algorithm>
#include <utility>

namespace cairn::app {
namespace {

QString placeOf(const Run& run, const Checkpoint& checkpoint)
{
    if (checkpoint.step && run.axis == Axis::Step)
        return RunPage::tr("step %1").arg(*checkpoint.step);
    return checkpoint.epoch ? RunPage::tr("epoch %1").arg(*checkpoint.epoch) : QString();
}

QString joined(QStringList parts)
{
    parts.removeAll(QString());
    return parts.join(" · ");
}

/// Empty if every save has a score.
QString describeScored(const Run& run)
{
    const auto saves = std::ranges::count_if(run.checkpoints, &Checkpoint::isOriginal);
    const auto scored = std::ranges::count_if(run.checkpoints, [&](const Checkpoint& checkpoint) {
        return checkpoint.isOriginal() && run.metric && checkpoint.metric(run.metric->name);
    });
    return scored < saves ? RunPage::tr("%1 of %2 scored").arg(scored).arg(saves) : QString();
}

QString describePeak(const Run& run)
{
    const auto peak = unsavedPeakOf(run);
    if (!peak)
        return {};
    return RunPage::tr("the curve's best is %1, at %2")
        .arg(shown(formatNumber(peak->value)), shown(formatNumber(peak->step)));
}

} // namespace

RunPage::RunPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::RunPage>())
{
    m_ui->setupUi(this);
    m_ui->runSplitter->setSizes({2100, 1000});

    m_ui->checkpointTable->setEmptyText(tr("This run has no checkpoints, only its logs."));
    m_ui->checkpointTable->setStretchColumn(0, 190);
    m_ui->bestCard->setToolTip(tr("Select the best checkpoint"));
    m_ui->latestCard->setToolTip(tr("Select the latest checkpoint"));
    m_ui->healthCard->setToolTip(tr("Validate every checkpoint of this run"));
    m_ui->diskCard->setToolTip(tr("See what pruning would free"));
}

RunPage::~RunPage() = default;

RunPlot& RunPage::plot() const
{
    return m_ui->plotCard->plot();
}

SeriesBar& RunPage::series() const
{
    return *m_ui->seriesBar;
}

ProblemsBar& RunPage::problems() const
{
    return *m_ui->problemsBar;
}

TableView& RunPage::table() const
{
    return *m_ui->checkpointTable;
}

void RunPage::attach(Session& session)
{
    m_session = &session;
    TableView* table = m_ui->checkpointTable;
    m_model = new CheckpointModel(session, this);
    table->setRowsModel(m_model);
    m_ui->plotCard->attach(session);
    table->horizontalHeader()->setContextMenuPolicy(Qt::CustomContextMenu);

    connect(&session, &Session::currentChanged, this, &RunPage::showRun);
    connect(&session, &Session::selectionChanged, this, &RunPage::showSelection);
    connect(&session, &Session::healthChanged, this, &RunPage::showHealthCard);
    connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &RunPage::selectFromTable);
    connect(table->horizontalHeader(), &QWidget::customContextMenuRequested, this, &RunPage::chooseColumns);
    connect(table, &QWidget::customContextMenuRequested, this,
            [this, table](const QPoint& position) { Q_EMIT menuRequested(table->viewport()->mapToGlobal(position)); });
    connect(&plot(), &MetricPlot::menuRequested, this, &RunPage::menuRequested);
    connect(m_ui->rankMetric, &QComboBox::activated, this, [this] { chooseRanking(true); });
    connect(m_ui->rankDirection, &QComboBox::activated, this, [this] { chooseRanking(false); });
    connect(m_ui->bestCard, &SummaryCard::clicked, this, [&session] { session.select({session.current()->run.best}); });
    connect(m_ui->latestCard, &SummaryCard::clicked, this,
            [&session] { session.select({session.current()->run.latest}); });
    connect(m_ui->healthCard, &SummaryCard::clicked, this, &RunPage::validationRequested);
    connect(m_ui->diskCard, &SummaryCard::clicked, this, &RunPage::pruneRequested);
}

void RunPage::showRun()
{
    const auto current = m_session->current();
    setEnabled(current != nullptr);
    if (!current)
        return;
    showSummary();
    showRanking();
    showColumns();
    scrollToBest();
}

void RunPage::showEvent(QShowEvent*)
{
    QMetaObject::invokeMethod(this, &RunPage::scrollToBest, Qt::QueuedConnection); // once the table has its size
}

void RunPage::scrollToBest()
{
    const auto current = m_session->current();
    if (!current || !isVisible() || current->run.path == m_scrolledRun)
        return;
    m_scrolledRun = current->run.best.empty() ? Path() : current->run.path;
    if (!m_scrolledRun.empty() && m_session->selection().empty())
        m_ui->checkpointTable->scrollTo(m_model->indexOf(current->run.best), QAbstractItemView::PositionAtCenter);
}

void RunPage::showRanking()
{
    const Run& run = m_session->current()->run;
    if (std::vector<std::string> metrics = run.metricNames(); metrics != m_metrics || m_ui->rankMetric->count() == 0) {
        m_metrics = std::move(metrics); // only then, since the list may be open while the run trains
        m_ui->rankMetric->clear();
        m_ui->rankMetric->addItem(tr("automatic"));
        for (const std::string& metric : m_metrics)
            m_ui->rankMetric->addItem(shown(metric));
    }
    m_ui->rankMetric->setCurrentIndex(
        run.metricIsChosen ? int(std::ranges::find(m_metrics, run.metric->name) - m_metrics.begin()) + 1 : 0);
    m_ui->rankMetric->setEnabled(!m_metrics.empty());
    m_ui->rankDirection->setCurrentIndex(run.metric ? int(run.metric->direction) : 0);
    m_ui->rankDirection->setVisible(run.metricIsChosen);
}

void RunPage::chooseRanking(bool isNewMetric)
{
    MetricChoice choice;
    if (const int index = m_ui->rankMetric->currentIndex(); index > 0) {
        const auto shownDirection = Direction(m_ui->rankDirection->currentIndex());
        choice.name = m_metrics.at(index - 1);
        choice.direction = isNewMetric ? guessDirection(choice.name).value_or(shownDirection) : shownDirection;
    }
    Q_EMIT rankingChosen(choice);
}

void RunPage::showSummary()
{
    const Run& run = m_session->current()->run;
    m_ui->runName->ensurePolished();
    m_ui->runName->setText(m_ui->runName->fontMetrics().elidedText(shownRun(nameOf(m_session->shownPathOf(run.path))),
                                                                   Qt::ElideMiddle, 300));
    m_ui->runName->setToolTip(asToolTip(shown(run.path.native())));
    QStringList facts{shown(countOf(run.checkpoints.size() - run.archived.size(), "checkpoint"))};
    if (!run.archived.empty())
        facts << tr("%1 archived").arg(run.archived.size());
    facts << tr("%1 layout").arg(shown(run.layout));
    if (!run.isOwn)
        facts << tr("owned by %1").arg(shown(run.user));
    if (const auto known = m_session->runs().find(run.path);
        known != m_session->runs().end() && folderTime() < known->second->liveUntil)
        facts.prepend(tr("training"));
    if (m_session->shownPathOf(run.path) != run.path)
        facts << tr("really in %1").arg(shown(run.path.native()));
    for (const Mount& mount : run.mounts)
        facts << tr("%1 → %2").arg(shown(nameOf(mount.link)), shown(mount.target.native()));
    for (const StoredValue& parameter : run.parameters.size() <= 4 ? run.parameters : std::vector<StoredValue>())
        facts << shown(parameter.name + "=" + formatScalar(parameter.value));
    m_ui->runFacts->setText(joined(facts));
    if (const Checkpoint* best = run.find(run.best))
        m_ui->bestCard->setContent(joined({tr("Best"), placeOf(run, *best), describeScored(run)}),
                                   displayName(run, *best), joined({shown(run.whyBest), describePeak(run)}));
    else
        m_ui->bestCard->setContent(tr("Best"), tr("Unknown"), tr("no score yet: evaluate, or look at the samples"));
    if (const Checkpoint* latest = run.find(run.latest))
        m_ui->latestCard->setContent(
            joined({tr("Latest"), placeOf(run, *latest)}), displayName(run, *latest),
            tr("written %1 ago").arg(shown(formatDuration((folderTime() - latest->modified) / nanosPerSecond))));
    else
        m_ui->latestCard->setContent(tr("Latest"), tr("None"), {});

    std::uint64_t leftoverBytes = 0;
    for (const Leftover& leftover : run.leftovers)
        leftoverBytes += leftover.bytes;
    const QString extra = joined(
        {run.leftovers.empty()
             ? QString()
             : tr("%1 in %2").arg(shown(formatBytes(leftoverBytes)), shown(countOf(run.leftovers.size(), "leftover"))),
         run.trashBytes == 0 ? QString() : tr("%1 of it in the trash").arg(shown(formatBytes(run.trashBytes)))});
    m_ui->diskCard->setContent(tr("On disk"), shown(formatBytes(run.bytesOnDisk())),
                               extra.isEmpty() ? tr("click to prune") : extra);
    showHealthCard();
    m_ui->problemsBar->showRun(run);
    m_ui->seriesBar->showRun(run);
}

void RunPage::showHealthCard()
{
    if (!m_session->current())
        return;
    HealthCounts counts = m_session->healthOf(m_session->current()->run);
    const Badge health = describeHealth(counts);
    const QString unchecked =
        health.tone == Tone::Muted ? tr("click to validate") : tr("%1 unchecked").arg(counts[Tone::Muted]);
    m_ui->healthCard->setContent(
        tr("Health"), health.text,
        counts[Tone::Muted] > 0 ? unchecked : tr("%1 validated as sound").arg(counts[Tone::Good]), health.tone);
}

void RunPage::showSelection()
{
    const bool isNew = std::exchange(m_shownSelection, m_session->selection()) != m_session->selection();
    if (m_syncing)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    QItemSelection rows;
    for (const Path& path : m_session->selection())
        rows.select(m_model->indexOf(path), m_model->indexOf(path));
    QItemSelectionModel* selection = m_ui->checkpointTable->selectionModel();
    selection->select(rows, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    if (!rows.isEmpty()) {
        m_ui->checkpointTable->setAutoScroll(false);
        selection->setCurrentIndex(rows.last().topLeft(), QItemSelectionModel::NoUpdate);
        m_ui->checkpointTable->setAutoScroll(true);
        if (isNew) // a run that is only read again must not move under the user
            m_ui->checkpointTable->scrollTo(selection->currentIndex());
    }
}

void RunPage::selectFromTable()
{
    if (m_syncing || m_ui->checkpointTable->isRenewing())
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    std::vector<Path> paths;
    for (const QItemSelectionRange& range : m_ui->checkpointTable->selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            paths.push_back(m_model->checkpointAt(row).path);
    }
    m_session->select(paths);
}

void RunPage::showColumns()
{
    std::vector<int> optional;
    for (int column = 0; column < m_model->columnCount(); ++column) {
        const auto chosen =
            m_chosenColumns.find(m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        const CheckpointModel::Worth worth = m_model->worthOf(column);
        if (chosen == m_chosenColumns.end() && worth == CheckpointModel::Worth::IfThereIsRoom)
            optional.push_back(column);
        m_ui->checkpointTable->setColumnHidden(
            column, chosen == m_chosenColumns.end() ? worth != CheckpointModel::Worth::Always : !chosen->second);
    }
    m_ui->checkpointTable->setOptionalColumns(std::move(optional));
}

void RunPage::chooseColumns(const QPoint& position)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (int column = 1; column < m_model->columnCount(); ++column) {
        const QString title = m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString();
        QAction* action = menu->addAction(QString(title).replace('&', "&&"), this, [this, title](bool checked) {
            m_chosenColumns[title] = checked;
            showColumns();
        });
        action->setCheckable(true);
        action->setChecked(!m_ui->checkpointTable->isColumnHidden(column));
    }
    menu->popup(m_ui->checkpointTable->horizontalHeader()->mapToGlobal(position));
}

} // namespace cairn::app
