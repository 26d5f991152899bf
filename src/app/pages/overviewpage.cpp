// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/overviewpage.h"

#include "app/models/health.h"
#include "app/strings.h"
#include "app/views/columnchooser.h"
#include "ui_overviewpage.h"

#include <utility>

namespace cairn::app {

OverviewPage::OverviewPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::OverviewPage>())
{
    m_ui->setupUi(this);
    m_ui->leaderboard->setMouseTracking(true);
    m_ui->boardSplitter->setSizes({2000, 1000});
}

OverviewPage::~OverviewPage() = default;

TableView& OverviewPage::table() const
{
    return *m_ui->leaderboard;
}

void OverviewPage::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    TableView* board = m_ui->leaderboard;
    connect(&session, &Session::runsChanged, this, &OverviewPage::rebuild);
    connect(&session, &Session::currentChanged, this, &OverviewPage::followCurrentRun);
    connectBoard();
    connect(board->selectionModel(), &QItemSelectionModel::selectionChanged, this, &OverviewPage::followSelection);
    connect(board, &TableView::activated, this, [&session] { session.showPage(Page::Review); });
    connect(board, &QWidget::customContextMenuRequested, this, [this, board](const QPoint& position) {
        const std::vector<std::string> runs = board->selectedKeys();
        if (runs.size() > 1)
            Q_EMIT runsMenuRequested({runs.begin(), runs.end()}, board->viewport()->mapToGlobal(position));
        else
            Q_EMIT menuRequested(board->viewport()->mapToGlobal(position));
    });

    connect(m_ui->plotTogether, &QPushButton::clicked, this, [board, &session] {
        const std::vector<std::string> runs = board->selectedKeys();
        session.showOnly({runs.begin(), runs.end()});
        session.showPage(Page::Charts);
    });
    connect(m_ui->compareBests, &QPushButton::clicked, this, [this, board, &session] {
        std::vector<Path> sides;
        for (const std::string& path : board->selectedKeys()) {
            if (const auto run = session.runs().find(path); run != session.runs().end() && !run->second->latest.empty())
                sides.push_back(run->second->best.empty() ? run->second->latest : run->second->best);
        }
        if (sides.size() == 2)
            Q_EMIT comparisonRequested(sides[0], sides[1]);
    });
    connect(m_ui->leaderCard, &SummaryCard::clicked, this, [this] {
        if (const auto leader = m_board.leader)
            m_session->reveal(leader->run, leader->best);
    });
    connect(m_ui->exportBest, &QPushButton::clicked, this, [this] {
        if (const auto leader = m_board.leader) {
            m_session->reveal(leader->run, leader->best);
            Q_EMIT exportRequested();
        }
    });
    connect(m_ui->folderHealthCard, &SummaryCard::clicked, this, &OverviewPage::revealTrouble);
    connect(m_ui->sizeCard, &SummaryCard::clicked, this, [&session] { session.showPage(Page::Disk); });
    connect(m_ui->reclaimCard, &SummaryCard::clicked, this, [this] {
        if (m_board.savings.prune + m_board.savings.leftovers > 0)
            Q_EMIT pruneRequested();
        else
            m_session->showPage(Page::Disk);
    });
    followSelection();
}

void OverviewPage::connectBoard()
{
    Sweep& sweep = m_session->sweep();
    TableView* board = m_ui->leaderboard;
    m_ui->sweepPanel->attach(sweep);
    connect(m_ui->runFilter, &QLineEdit::textChanged, &sweep, &Sweep::setFilter);
    connect(&sweep, &Sweep::changed, this, [this, &sweep] {
        if (m_ui->runFilter->text() != sweep.filter())
            m_ui->runFilter->setText(sweep.filter());
        rebuild();
    });
    connect(m_ui->chooseColumns, &QPushButton::clicked, this,
            [this, &sweep] { (new ColumnChooser(m_board, sweep, window()))->open(); });
    connect(board, &TableView::hovered, this, [&sweep](const std::string& run) {
        sweep.highlight(run.empty() ? std::set<Path>() : std::set<Path>{run});
    });
    connect(&sweep, &Sweep::highlightChanged, this,
            [board, &sweep] { board->setHighlightedKeys({sweep.highlighted().begin(), sweep.highlighted().end()}); });
    connect(m_ui->sweepPanel, &SweepPanel::brushed, this,
            [board](const std::set<Path>& runs) { board->selectKeys({runs.begin(), runs.end()}); });
}

void OverviewPage::rebuild()
{
    // Starting over at every change would never finish while a scan is on.
    m_isStale = m_job->isRunning();
    if (m_isStale)
        return;
    m_job->start(
        JobKind::Background,
        [&client = m_session->client(), snapshot = snapshotOf(*m_session)](Job& job) {
            return makeLeaderboard(snapshot, rankingOf(client, snapshot, job.task));
        },
        [this](Leaderboard board) { present(std::move(board)); });
}

void OverviewPage::present(Leaderboard board)
{
    m_board = std::move(board);
    m_ui->leaderboard->setStretchColumn(m_board.trendColumn, 100);
    m_ui->leaderboard->setRows(m_board.rows);
    const QString noMatch = m_board.unknownName.isEmpty()
                                ? tr("No run matches the filter.")
                                : tr("No run has a parameter or a metric called %1.").arg(m_board.unknownName);
    m_ui->leaderboard->setEmptyText(m_board.runs > 0 ? noMatch : QString());
    m_ui->sweepPanel->setAxes(m_board.axes);
    m_ui->exportBest->setEnabled(m_board.leader.has_value());
    if (m_board.leader && m_board.runs == m_session->runs().size())
        m_session->suggestRun(m_board.leader->run);
    showCards();
    followCurrentRun();
    if (m_isStale) {
        m_job->abandon(); // it has delivered, though it has not ended
        rebuild();
    }
}

void OverviewPage::showCards()
{
    m_ui->overviewTitle->setText(shown(nameOf(m_session->folder())));
    m_ui->overviewFacts->setText(shown(m_session->folder().parent_path().native()));
    if (const auto& leader = m_board.leader) {

        m_ui->leaderCard->setContent(m_board.rivals > 1 ? tr("Best of %1 runs").arg(m_board.rivals) : tr("Best"),
                                     shown(nameOf(leader->run) + "/" + nameOf(leader->best)), shown(m_board.whyLeader));
    } else {
        m_ui->leaderCard->setContent(tr("Best"), tr("Unknown"), tr("no checkpoint has a score"));
    }
    const Badge health = describeHealth(m_board.health);
    QString next =
        m_board.health[Tone::Muted] > 0 ? tr("click to validate them all") : tr("every checkpoint is validated");
    if (!m_board.firstTroubled.empty())
        next = tr("click to see the first, in %1").arg(shown(nameOf(m_board.firstTroubled)));
    m_ui->folderHealthCard->setContent(tr("Health"), health.text, next, health.tone);
    m_ui->sizeCard->setContent(
        m_session->isScanning() ? tr("On disk, so far") : tr("On disk"), shown(formatBytes(m_board.bytes)),
        shown(countOf(m_board.runs, "run") + " · " + countOf(m_board.checkpoints, "checkpoint")));
    const std::uint64_t reclaimable = m_board.savings.prune + m_board.savings.leftovers;
    const bool hasOthers = std::ranges::any_of(m_session->runs(), [](const auto& run) { return !run.second->isOwn; });
    m_ui->reclaimCard->setContent(hasOthers ? tr("Reclaimable in your runs") : tr("Reclaimable"),
                                  reclaimable > 0 ? tr("about %1").arg(shown(formatBytes(reclaimable))) : tr("Nothing"),
                                  tr("keeping the best and the last %1").arg(suggestedKeepLast));
}

void OverviewPage::followSelection()
{
    const std::vector<std::string> runs = m_ui->leaderboard->selectedKeys();
    m_ui->sweepPanel->setSelected({runs.begin(), runs.end()});
    m_ui->plotTogether->setEnabled(runs.size() > 1);
    m_ui->compareBests->setEnabled(runs.size() == 2);
    if (runs.size() == 1 && !m_ui->leaderboard->isRenewing() && m_session->runs().contains(runs[0]))
        m_session->showRun(runs[0]);
}

void OverviewPage::followCurrentRun()
{
    const std::string& current = m_session->currentRunPath().native();
    const std::vector<std::string> selected = m_ui->leaderboard->selectedKeys();
    if (selected.size() > 1 || std::ranges::count(selected, current) > 0)
        return;
    m_ui->leaderboard->setAutoScroll(false); // the top of the ranking stays in view
    m_ui->leaderboard->selectKeys({current});
    m_ui->leaderboard->setAutoScroll(true);
}

void OverviewPage::revealTrouble()
{
    const auto found = m_session->runs().find(m_board.firstTroubled);
    if (found == m_session->runs().end()) {
        Q_EMIT validationRequested();
        return;
    }
    const auto run = found->second;
    const auto worst = std::ranges::max_element(
        run->checkpoints, {}, [this](const Checkpoint& c) { return healthOf(c, m_session->validationOf(c)).tone; });
    m_session->reveal(run->path, worst == run->checkpoints.end() ? Path() : worst->path);
}

} // namespace cairn::app
