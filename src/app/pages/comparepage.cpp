// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/comparepage.h"

#include "app/strings.h"
#include "ui_comparepage.h"

#include <utility>

namespace cairn::app {

ComparePage::ComparePage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::ComparePage>())
{
    m_ui->setupUi(this);
    m_ui->compareSplitter->setSizes({4500, 5500});
    m_ui->compareSplitter->setStretchFactor(0, 2);
    m_ui->compareSplitter->setStretchFactor(1, 3);
    m_ui->differenceTable->setEmptyText(tr("No tensor matches."));
    m_ui->sideBySideTable->setStretchColumn(4, 110);
    m_ui->sideBySideTable->setEmptyText(tr("No value matches."));
    m_ui->differenceTabs->setCornerWidget(m_ui->differenceTools);
}

ComparePage::~ComparePage() = default;

TableView& ComparePage::table() const
{
    return m_ui->differenceTabs->currentIndex() == 0 ? *m_ui->differenceTable : *m_ui->sideBySideTable;
}

void ComparePage::attach(Session& session)
{
    m_session = &session;
    for (std::optional<LatestJob>* job : {&m_comparing, &m_filtering, &m_counting})
        job->emplace(session.jobs());
    m_ui->drift->attach(session);
    m_ui->differenceTable->rowsModel().sortWith(session.jobs());
    m_ui->sideBySideTable->rowsModel().sortWith(session.jobs());

    connect(&session, &Session::selectionChanged, this, &ComparePage::offer);
    connect(&session, &Session::folderChanged, this, [this] {
        explain(tr("Select two checkpoints of a run, or two runs in the overview, and choose Compare."));
    });
    connect(m_ui->drift, &DriftPanel::comparisonRequested, this, &ComparePage::compare);
    connect(m_ui->compareOffer, &QPushButton::clicked, this,
            [this] { compare(Path(m_offered.first), Path(m_offered.second)); });
    connect(m_ui->swapSides, &QPushButton::clicked, this, [this] { compare(Path(m_b.path), Path(m_a.path)); });
    connect(m_ui->changeFilter, &QComboBox::currentIndexChanged, this, &ComparePage::fillTables);
    connect(m_ui->nameFilter, &QLineEdit::textChanged, this, &ComparePage::fillTables);
    connect(m_ui->differenceTabs, &QTabWidget::currentChanged, this,
            [this](int tab) { m_ui->changeFilter->setEnabled(tab == 0); });
    connect(m_ui->layerChart, &LayerChart::layerClicked, this, [this](const std::string& layer) {
        m_ui->differenceTabs->setCurrentIndex(0);
        m_ui->nameFilter->setText(QString::fromStdString(layer));
    });
    connect(m_ui->differenceTable->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &ComparePage::showHistograms);
}

void ComparePage::explain(const QString& text)
{
    for (std::optional<LatestJob>* job : {&m_comparing, &m_filtering, &m_counting})
        (*job)->abandon();
    m_session->jobs().discard(std::exchange(m_comparison, nullptr));
    m_ui->compareHint->setText(text);
    m_ui->pairStack->setCurrentWidget(m_ui->noPair);
    offer();
}

/// The selection if it is a pair, and otherwise the pair that is most often wanted.
void ComparePage::offer()
{
    m_offered = {};
    if (const std::vector<Path>& selection = m_session->selection(); selection.size() == 2) {
        m_offered = {selection[0], selection[1]};
    } else if (const auto current = m_session->current(); current && current->run.checkpoints.size() > 1) {
        const Run& run = current->run;
        m_offered = {run.best.empty() || run.best == run.latest ? run.checkpoints.front().path : run.best, run.latest};
    }
    m_ui->compareOffer->setText(tr("Compare %1 with %2")
                                    .arg(shown(nameOf(m_offered.first)), shown(nameOf(m_offered.second)))
                                    .replace('&', "&&"));
    m_ui->compareOffer->setVisible(m_offered.first != m_offered.second && !m_comparing->isRunning());
}

Side ComparePage::sideOf(const Path& checkpoint, const Path& other) const
{
    Side side{checkpoint, shown(nameOf(checkpoint))};
    for (const auto& [path, run] : m_session->runs()) {
        if (const Checkpoint* found = isWithin(checkpoint, path) ? run->find(checkpoint) : nullptr)
            side = {checkpoint, run->find(other) ? side.name : shown(nameOf(path) + "/" + nameOf(checkpoint)),
                    found->metrics, run->parameters, path};
    }
    return side;
}

void ComparePage::compare(const Path& a, const Path& b)
{
    m_a = sideOf(a, b);
    m_b = sideOf(b, a);
    explain(tr("Comparing %1 with %2…").arg(m_a.name, m_b.name));
    m_ui->compareModes->setCurrentIndex(0);
    m_session->showPage(Page::Compare);
    leadWithMetrics(spansRuns());
    m_comparing->start(
        JobKind::Reading,
        [&client = m_session->client(), a, b, compute = m_session->compute()](Job& job) -> Result<Compared> {
            const auto comparison = std::make_shared<const Comparison>(
                CAIRN_TRY(client.ask(computedOn(compute, CompareRequest{a, b}), job.task)));
            return Compared{comparison, changeByLayer(*comparison)};
        },
        [this](Result<Compared> result) { present(std::move(result)); });
    offer();
}

/// Between runs, the scores and the settings matter more than the tensors, and need no waiting for.
void ComparePage::leadWithMetrics(bool leads)
{
    if (m_ui->compareSplitter->indexOf(m_ui->differenceCard) != (leads ? 0 : 1)) {
        m_ui->compareSplitter->insertWidget(leads ? 0 : 1, m_ui->differenceCard);
        m_ui->compareSplitter->setSizes(leads ? QList{6500, 3500} : QList{4500, 5500});
        m_ui->differenceTabs->setCurrentIndex(leads ? 1 : 0);
    }
    if (!leads)
        return;
    m_comparison = std::make_shared<Comparison>();
    m_ui->verdict->setText(tr("Two runs"));
    m_ui->sides->setText(tr("A is %1 and B is %2.").arg(m_a.name, m_b.name));
    m_ui->layerChart->setLayers({});
    m_ui->layerChart->setMessage(tr("Comparing their tensors…"));
    m_ui->differenceTabs->setCurrentIndex(1);
    m_ui->pairStack->setCurrentWidget(m_ui->pair);
    fillTables();
}

void ComparePage::present(Result<Compared> result)
{
    m_ui->layerChart->setMessage(result ? tr("They have no floating-point weights in common.")
                                        : tr("Their tensors were not compared: %1.").arg(shown(result.error().cause)));
    if (!result && spansRuns())
        return;
    if (!result)
        return explain(
            tr("They were not compared. %1.")
                .arg(shown(
                    Error{{}, relativePath(result.error().path, m_session->folder()), result.error().cause}.text())));
    m_comparison = result->comparison;
    if (!spansRuns())
        m_ui->verdict->setText(shown(summarize(*m_comparison)).chopped(1));
    QStringList facts{tr("A is %1 and B is %2. Measured on %3.").arg(m_a.name, m_b.name, shown(m_comparison->device))};
    if (spansRuns())
        facts << shown(summarize(*m_comparison));
    for (const std::string& assumption : m_comparison->mapping)
        facts << tr("Note: %1.").arg(shown(assumption));
    m_ui->sides->setText(facts.join(' '));
    m_ui->layerChart->setLayers(std::move(result->layers));
    m_ui->pairStack->setCurrentWidget(m_ui->pair);
    fillTables();
}

void ComparePage::fillTables()
{
    if (!m_comparison)
        return;
    const int chosen = m_ui->changeFilter->currentIndex() - 1; // the first stands for all
    m_filtering->start(
        JobKind::Background,
        [comparison = m_comparison, a = m_a, b = m_b, chosen, filter = m_ui->nameFilter->text().toStdString()](Job&) {
            return std::pair(tensorDifferenceRows(
                                 comparison, chosen < 0 ? std::nullopt : std::optional(TensorChange(chosen)), filter),
                             sideBySideRows(a, b, *comparison, filter));
        },
        [this](std::pair<Rows, Rows> rows) {
            m_session->jobs().discard(std::make_shared<std::pair<Rows, Rows>>(
                m_ui->differenceTable->rowsModel().rows(), m_ui->sideBySideTable->rowsModel().rows()));
            m_ui->differenceTable->setRows(std::move(rows.first));
            m_ui->sideBySideTable->setRows(std::move(rows.second));
            m_ui->differenceTable->selectRow(0);
            showHistograms();
        });
}

void ComparePage::showHistograms()
{
    m_counting->abandon();
    const std::vector<std::string> keys = m_ui->differenceTable->selectedKeys();
    m_ui->histogramTitle->setText(tr("Values"));
    m_ui->pairStatistics->clear();
    m_ui->pairHistogram->setMessage(keys.empty() ? tr("Select a tensor to see its values.") : tr("Counting…"));
    if (keys.empty())
        return;
    const std::size_t divide = keys[0].find('\n');
    std::vector<TensorAddress> tensors;
    QStringList labels;
    for (const auto& [side, label, name] :
         {std::tuple(&m_a, "A", keys[0].substr(0, divide)), {&m_b, "B", keys[0].substr(divide + 1)}}) {
        if (!name.empty() || keys[0].size() == 1) { // a file that is one bare tensor has no name on either side
            tensors.push_back({side->path, name});
            labels << label;
        }
    }
    m_ui->histogramTitle->setText(shown(tensors[0].name));
    m_counting->start(
        JobKind::Background,
        [&client = m_session->client(), tensors, compute = m_session->compute()](Job& job) {
            return client.ask(computedOn(compute, DistributionRequest{tensors}), job.task);
        },
        [this, labels](Result<Distribution> distribution) {
            if (!distribution)
                return m_ui->pairHistogram->setMessage(shown(distribution.error().cause));
            QStringList lines;
            for (const Statistics& statistics : distribution->statistics)
                lines << labels[lines.size()] + ": " + describe(statistics);
            m_ui->pairStatistics->setText(lines.join('\n'));
            m_ui->pairHistogram->setDistribution(std::move(*distribution), labels);
        });
}

} // namespace cairn::app
