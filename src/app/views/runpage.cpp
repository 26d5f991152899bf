// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/runpage.h"

#include "app/models/checkpointmodel.h"
#include "app/models/health.h"
#include "app/session.h"
#include "app/strings.h"
#include "ui_runpage.h"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>

#include <algorithm>
#include <set>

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

} // namespace

RunPage::RunPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::RunPage>())
{
    m_ui->setupUi(this);
    m_ui->splitter->setSizes({1000, 1100});
    m_ui->legend->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_ui->runName->setMaximumWidth(420);
    m_ui->checkpointTable->setStretchColumn(0, 190);
    m_ui->bestCard->setToolTip(tr("Select the best checkpoint"));
    m_ui->latestCard->setToolTip(tr("Select the latest checkpoint"));
    m_ui->healthCard->setToolTip(tr("Validate every checkpoint of this run"));
    m_ui->diskCard->setToolTip(tr("See what pruning would free"));
}

RunPage::~RunPage() = default;

void RunPage::attach(Session& session)
{
    m_session = &session;
    TableView* table = m_ui->checkpointTable;
    m_model = new CheckpointModel(session, this);
    table->setRowsModel(m_model);
    table->header()->setContextMenuPolicy(Qt::CustomContextMenu);

    connect(&session, &Session::currentChanged, this, &RunPage::showRun);
    connect(&session, &Session::selectionChanged, this, &RunPage::showSelection);
    connect(&session, &Session::healthChanged, this, &RunPage::showHealthCard);
    connect(&session, &Session::healthChanged, this, &RunPage::showMarkers);
    connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &RunPage::selectFromTable);
    connect(table->header(), &QWidget::customContextMenuRequested, this, &RunPage::chooseColumns);
    connect(table, &QWidget::customContextMenuRequested, this,
            [this, table](const QPoint& position) { Q_EMIT menuRequested(table->viewport()->mapToGlobal(position)); });
    connect(m_ui->plot, &MetricPlot::markerClicked, this, &RunPage::selectFromPlot);
    connect(m_ui->plot, &MetricPlot::menuRequested, this, &RunPage::menuRequested);
    connect(m_ui->logScale, &QCheckBox::toggled, m_ui->plot, &MetricPlot::setLogScale);
    connect(m_ui->metricChoice, &QComboBox::activated, this, [this] {
        m_chosenGroup = m_ui->metricChoice->currentText();
        showCurves();
    });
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
    m_groups.clear();
    m_ui->metricChoice->clear();
    if (current) {
        std::vector<std::string> names;
        for (const auto& [name, series] : current->history.series)
            names.push_back(name);
        for (MetricGroup& group : groupMetrics(names, current->run.metric ? current->run.metric->name : "")) {
            m_ui->metricChoice->addItem(shown(group.name));
            m_groups.push_back(std::move(group.metrics));
        }
        m_ui->metricChoice->setCurrentText(m_chosenGroup);
        showSummary();
        showColumns();
    }
    m_ui->metricChoice->setEnabled(!m_groups.empty());
    m_ui->logScale->setEnabled(!m_groups.empty());
    showCurves();
}

void RunPage::showSummary()
{
    const Run& run = m_session->current()->run;
    m_ui->runName->setText(shown(nameOf(run.path)));
    QStringList facts{shown(countOf(run.checkpoints.size(), "checkpoint")), tr("%1 layout").arg(shown(run.layout))};
    for (const StoredValue& parameter : run.parameters)
        facts << shown(parameter.name + "=" + formatScalar(parameter.value));
    m_ui->runFacts->setText(joined(facts));
    if (const Checkpoint* best = run.find(run.best))
        m_ui->bestCard->setContent(joined({tr("Best"), placeOf(run, *best)}), displayName(run, *best),
                                   shown(run.whyBest));
    else
        m_ui->bestCard->setContent(tr("Best"), tr("Unknown"), tr("no record, and no metric"));
    if (const Checkpoint* latest = run.find(run.latest))
        m_ui->latestCard->setContent(
            joined({tr("Latest"), placeOf(run, *latest)}), displayName(run, *latest),
            tr("written %1 ago").arg(shown(formatDuration((now() - latest->modified) / nanosPerSecond))));
    else
        m_ui->latestCard->setContent(tr("Latest"), tr("None"), {});

    std::uint64_t leftoverBytes = 0;
    for (const Leftover& leftover : run.leftovers)
        leftoverBytes += leftover.bytes;
    const QString extra = joined(
        {run.leftovers.empty()
             ? QString()
             : tr("%1 in %2").arg(shown(formatBytes(leftoverBytes)), shown(countOf(run.leftovers.size(), "leftover"))),
         run.trashBytes == 0 ? QString() : tr("%1 more in the trash").arg(shown(formatBytes(run.trashBytes)))});
    m_ui->diskCard->setContent(tr("On disk"), shown(formatBytes(run.bytes)),
                               extra.isEmpty() ? tr("click to prune") : extra);
    showHealthCard();

    QStringList problems;
    for (std::size_t i = 0; i < std::min<std::size_t>(run.problems.size(), 3); ++i)
        problems << shown(findingOf(run.problems[i], run.path).message);
    if (run.problems.size() > 3)
        problems << tr("and %1 more").arg(run.problems.size() - 3);
    m_ui->problems->setText(problems.join('\n'));
    m_ui->problems->setVisible(!problems.isEmpty());
    theme::setTone(m_ui->problems, Tone::Warning);
}

void RunPage::showHealthCard()
{
    if (!m_session->current())
        return;
    std::map<Tone, std::size_t> counts;
    for (const Checkpoint& checkpoint : m_session->current()->run.checkpoints)
        ++counts[healthOf(checkpoint, m_session->validationOf(checkpoint)).tone];
    const QString sound = tr("%1 sound").arg(counts[Tone::Good]);
    const QString detail =
        counts[Tone::Muted] > 0 ? tr("%1 unchecked · click to validate").arg(counts[Tone::Muted]) : sound;
    if (counts[Tone::Bad] > 0)
        m_ui->healthCard->setContent(tr("Health"), tr("%1 damaged").arg(counts[Tone::Bad]), detail, Tone::Bad);
    else if (counts[Tone::Warning] > 0)
        m_ui->healthCard->setContent(tr("Health"), tr("%1 to look at").arg(counts[Tone::Warning]), detail,
                                     Tone::Warning);
    else if (counts[Tone::Muted] > 0)
        m_ui->healthCard->setContent(tr("Health"), counts[Tone::Good] > 0 ? sound : tr("Not checked"),
                                     counts[Tone::Good] > 0 ? detail : tr("click to validate"));
    else
        m_ui->healthCard->setContent(tr("Health"), tr("All sound"), tr("%1 validated").arg(counts[Tone::Good]),
                                     Tone::Good);
}

void RunPage::showCurves()
{
    const int chosen = m_ui->metricChoice->currentIndex();
    const std::vector<std::string> metrics = chosen < 0 ? std::vector<std::string>() : m_groups[chosen];
    QStringList legend;
    for (const std::string& metric : metrics)
        legend << QString("<span style='color: %1'>━</span>&nbsp;%2")
                      .arg(theme::curveColor(legend.size()).name(), shown(metric).toHtmlEscaped());
    m_ui->legend->setText(legend.join("&nbsp;&nbsp;&nbsp;&nbsp;"));
    m_ui->plot->setCurves(m_session->current(), metrics);
    showMarkers();
}

void RunPage::showMarkers()
{
    using Symbol = MetricPlot::Symbol;
    std::vector<MetricPlot::Marker> markers;
    const auto current = m_session->current();
    std::set<Path> selected;
    for (const Checkpoint* checkpoint : m_session->selected())
        selected.insert(checkpoint->source.empty() ? checkpoint->path : checkpoint->source);
    for (std::size_t i = 0; current && i < current->run.checkpoints.size(); ++i) {
        const Checkpoint& checkpoint = current->run.checkpoints[i];
        if (!checkpoint.step || !checkpoint.source.empty()) // a copy shares the marker of its source
            continue;
        const Health health = healthOf(checkpoint, m_session->validationOf(checkpoint));
        Symbol symbol = checkpoint.compressed ? Symbol::Compressed : Symbol::Plain;
        if (health.isTroubled() || checkpoint.path == current->run.best)
            symbol = health.isTroubled() ? Symbol::Troubled : Symbol::Best;
        markers.push_back(
            {checkpoint.path, double(*checkpoint.step), symbol, selected.contains(checkpoint.path),
             joined({displayName(current->run, checkpoint), placeOf(current->run, checkpoint), health.label})});
    }
    m_ui->plot->setMarkers(std::move(markers));
}

void RunPage::showSelection()
{
    showMarkers();
    if (m_syncing)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    QItemSelection rows;
    for (const Path& path : m_session->selection())
        rows.select(m_model->indexOf(path), m_model->indexOf(path));
    QItemSelectionModel* selection = m_ui->checkpointTable->selectionModel();
    selection->select(rows, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    if (!rows.isEmpty()) {
        selection->setCurrentIndex(rows.last().topLeft(), QItemSelectionModel::NoUpdate);
        m_ui->checkpointTable->scrollTo(selection->currentIndex());
    }
}

void RunPage::selectFromTable()
{
    if (m_syncing)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    std::vector<Path> paths;
    for (const QItemSelectionRange& range : m_ui->checkpointTable->selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            paths.push_back(m_model->checkpointAt(row).path);
    }
    m_session->select(paths);
}

void RunPage::selectFromPlot(const Path& checkpoint, Qt::KeyboardModifiers modifiers)
{
    std::vector<Path> paths =
        modifiers & (Qt::ControlModifier | Qt::ShiftModifier) ? m_session->selection() : std::vector<Path>();
    if (std::erase(paths, checkpoint) == 0)
        paths.push_back(checkpoint);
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
    menu->popup(m_ui->checkpointTable->header()->mapToGlobal(position));
}

} // namespace cairn::app
