// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/overviewpage.h"

#include "app/models/health.h"
#include "app/strings.h"
#include "ui_overviewpage.h"

#include <numeric>
#include <utility>

namespace cairn::app {

OverviewPage::OverviewPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::OverviewPage>())
{
    m_ui->setupUi(this);
    m_ui->leaderboard->setStretchColumn(Leaderboard::trendColumn, 100);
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
    connect(m_ui->runFilter, &QLineEdit::textChanged, this, &OverviewPage::rebuild);
    connect(board->selectionModel(), &QItemSelectionModel::selectionChanged, this, &OverviewPage::followSelection);
    connect(board, &TableView::activated, this, [&session] { session.showPage(Page::Review); });
    connect(board, &QWidget::customContextMenuRequested, this,
            [this, board](const QPoint& position) { Q_EMIT menuRequested(board->viewport()->mapToGlobal(position)); });

    connect(m_ui->plotTogether, &QPushButton::clicked, this, [board, &session] {
        const std::vector<std::string> runs = board->selectedKeys();
        session.setOverlays({runs.begin(), runs.end()});
        session.showPage(Page::Review);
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

void OverviewPage::rebuild()
{
    // Starting over at every change would never finish while a scan is on.
    m_isStale = m_job->isRunning();
    if (m_isStale)
        return;
    std::map<Path, HealthCounts> health;
    for (const auto& [path, run] : m_session->runs())
        health.emplace_hint(health.end(), path, m_session->healthOf(*run));
    m_job->start(
        JobKind::Background,
        [&client = m_session->client(), folder = m_session->folder(), runs = m_session->runs(),
         health = std::move(health), filter = m_ui->runFilter->text()](Job& job) {
            LeaderboardRequest request{.folder = folder, .runs = std::vector<Path>()};
            for (const auto& [path, run] : runs)
                request.runs->push_back(path);
            const Ranking ranking = client.ask(std::move(request), job.task).value_or(Ranking());
            return makeLeaderboard(folder, runs, ranking, health, filter);
        },
        [this](Leaderboard board) { present(std::move(board)); });
}

void OverviewPage::present(Leaderboard board)
{
    m_board = std::move(board);
    std::vector<int> parameters(m_board.rows.columns.size() - Leaderboard::firstParameterColumn);
    std::iota(parameters.begin(), parameters.end(), Leaderboard::firstParameterColumn);
    m_ui->leaderboard->rowsModel().setRows(m_board.rows);
    m_ui->leaderboard->setOptionalColumns(std::move(parameters));
    m_ui->leaderboard->setEmptyText(m_board.runs > 0 ? tr("No run matches the filter.") : QString());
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
    const std::uint64_t reclaimable = m_board.savings.reclaimable();
    m_ui->reclaimCard->setContent(tr("Reclaimable"),
                                  reclaimable > 0 ? tr("about %1").arg(shown(formatBytes(reclaimable))) : tr("Nothing"),
                                  tr("keeping the best and the last %1").arg(suggestedKeepLast));
}

void OverviewPage::followSelection()
{
    const std::vector<std::string> runs = m_ui->leaderboard->selectedKeys();
    m_ui->plotTogether->setEnabled(runs.size() > 1);
    m_ui->compareBests->setEnabled(runs.size() == 2);
    if (runs.size() == 1 && !m_ui->leaderboard->isRenewing() && m_session->runs().contains(runs[0]))
        m_session->showRun(runs[0]);
}

void OverviewPage::followCurrentRun()
{
    const std::string& current = m_session->currentRunPath().native();
    if (std::ranges::count(m_ui->leaderboard->selectedKeys(), current) > 0)
        return;
    const RowsModel& model = m_ui->leaderboard->rowsModel();
    m_ui->leaderboard->clearSelection();
    for (std::size_t row = 0; row < model.rows().count; ++row) {
        if (model.rows().key(row) == current)
            m_ui->leaderboard->selectionModel()->select(model.index(model.rowOfSource(row), 0),
                                                        QItemSelectionModel::Select | QItemSelectionModel::Rows);
    }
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
