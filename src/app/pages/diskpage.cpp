// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/diskpage.h"

#include "app/cleanups.h"
#include "app/models/ticks.h"
#include "app/strings.h"
#include "app/views/parts.h"
#include "ui_diskpage.h"

#include <QToolButton>

#include <algorithm>

namespace cairn::app {
namespace {

std::vector<ShareBar::Part> ownersOf(const FolderUsage& usage)
{
    constexpr std::size_t mostNamed = 6;
    std::vector<ShareBar::Part> parts;
    for (const auto& [owner, bytes] : usage.byOwner)
        parts.push_back({shown(owner), bytes});
    std::ranges::stable_sort(parts, std::greater(), &ShareBar::Part::bytes);
    for (std::size_t i = 0; i < parts.size(); ++i)
        parts[i].color = [i] { return i < mostNamed ? theme::curveColor(i) : colorOf(Usage::Other); };
    if (parts.size() > mostNamed + 1)
        parts[mostNamed].name = DiskPage::tr("%1 others").arg(parts.size() - mostNamed);
    for (; parts.size() > mostNamed + 1; parts.pop_back())
        parts[mostNamed].bytes += parts.back().bytes;
    return parts;
}

std::vector<ShareBar::Part> agesOf(const FolderUsage& usage)
{
    std::vector<ShareBar::Part> parts;
    for (std::size_t i = 0; i < std::min(usage.byAge.size(), ageNames.size()); ++i)
        parts.push_back({shown(ageNames.at(i)), usage.byAge[i],
                         [i] { return theme::rampColor(double(i) / (ageNames.size() - 1)); }});
    return parts;
}

} // namespace

DiskPage::DiskPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::DiskPage>())
{
    m_ui->setupUi(this);
    connect(m_ui->treemap, &TreemapView::zoomRequested, this, &DiskPage::zoomTo);
    connect(m_ui->treemap, &TreemapView::folderMenuRequested, this, &DiskPage::folderMenuRequested);
    connect(m_ui->treemap, &TreemapView::runMenuRequested, this, &DiskPage::runMenuRequested);
    connect(m_ui->treemap, &TreemapView::checkpointMenuRequested, this, &DiskPage::checkpointMenuRequested);
}

DiskPage::~DiskPage() = default;

void DiskPage::attach(Session& session, Cleanups& cleanups)
{
    m_session = &session;
    for (std::optional<LatestJob>* job : {&m_measuring, &m_mapping, &m_surveying})
        job->emplace(session.jobs());
    m_ui->treemap->attach(session);
    connect(&session, &Session::runsChanged, this, [this] {
        m_usageIsStale = m_mapIsStale = m_savingsAreStale = true;
        refresh();
    });
    connect(&session, &Session::folderChanged, this, [this] {
        m_measuring->abandon();
        m_mapping->abandon();
        m_free.reset();
        m_usage.reset();
        m_map.reset();
        zoomTo(m_session->folder());
    });

    const auto offer = [&](SummaryCard* card, const std::function<void(const Target&)>& open) {
        connect(card, &SummaryCard::clicked, this, [this, open] { open(Cleanups::folder(m_folder)); });
    };
    offer(m_ui->pruneCard, [&](const Target& target) { cleanups.prune(target); });
    offer(m_ui->shrinkCard, [&](const Target& target) { cleanups.prune(target, OutcomeForm::Way::Shrink); });
    offer(m_ui->archiveCard, [&](const Target& target) { cleanups.prune(target, OutcomeForm::Way::Archive); });
    offer(m_ui->stripCard, [&](const Target& target) { cleanups.strip(target, true); });
    offer(m_ui->compressCard, [&](const Target& target) { cleanups.compress(target); });
    offer(m_ui->duplicatesCard, [&](const Target& target) { cleanups.deduplicate(target.base); });
    offer(m_ui->trashCard, [&](const Target& target) { cleanups.showTrash(target); });
}

void DiskPage::zoomTo(const Path& folder)
{
    m_folder = folder;
    m_surveying->abandon();
    m_savings.reset();
    m_savingsAreStale = true;
    showUsage();
    refresh();
}

void DiskPage::showEvent(QShowEvent*)
{
    refresh();
}

void DiskPage::refresh()
{
    if (!isVisible())
        return;
    showSuggestions();
    if (m_mapIsStale && !m_mapping->isRunning())
        remap();
    if (m_usageIsStale && !m_measuring->isRunning() && !m_session->isScanning())
        measure();
    if (m_savingsAreStale && !m_surveying->isRunning() && !m_session->isScanning())
        survey();
}

// Each of these abandons its job once that has delivered, since it has not ended by then.

void DiskPage::measure()
{
    m_usageIsStale = false;
    m_measuring->start(
        JobKind::Background,
        [this, &client = m_session->client(), folder = m_session->folder()](Job& job) {
            if (const auto free = client.ask(FreeSpaceRequest{folder}, job.task))
                job.post([this, bytes = *free] { m_free = bytes; });
            return client.ask(UsageRequest{folder}, job.task);
        },
        [this](Result<DiskUsage> usage) {
            m_session->jobs().discard(
                std::exchange(m_usage, usage ? std::make_shared<const DiskUsage>(std::move(*usage)) : nullptr));
            m_measuring->abandon();
            m_mapIsStale = true;
            refresh();
        });
}

void DiskPage::remap()
{
    m_mapIsStale = false;
    m_mapping->start(
        JobKind::Background,
        [folder = m_session->folder(), runs = m_session->runs(), usage = m_usage](Job&) {
            return std::make_shared<const DiskNode>(mapDisk(folder, runs, usage.get()));
        },
        [this](std::shared_ptr<const DiskNode> map) {
            m_map = std::move(map);
            m_mapping->abandon();
            showUsage();
            refresh();
        });
}

void DiskPage::survey()
{
    m_savingsAreStale = false;
    const SavingsRequest request{m_folder, Ticks(*m_session, {m_folder}).scope()};
    m_surveying->start(
        JobKind::Background,
        [&client = m_session->client(), request](Job& job) { return client.ask(request, job.task); },
        [this](const Result<Savings>& savings) {
            m_savings = savings.value_or(Savings());
            m_surveying->abandon();
            refresh();
        });
}

void DiskPage::showUsage()
{
    showTrail();
    showShares();
    const auto map = m_map ? m_map : std::make_shared<const DiskNode>(DiskNode{.path = m_session->folder()});
    m_ui->treemap->setMap(map, m_folder);
    const DiskNode& node = map->nearest(m_folder);
    const auto part = [&](const QString& name, Usage usage) {
        return ShareBar::Part{name, node.totals.at(std::size_t(usage)), [usage] { return colorOf(usage); }};
    };
    m_ui->usage->setParts({part(tr("Best, newest and protected"), Usage::Protected),
                           part(tr("Reclaimable"), Usage::Reclaimable), part(tr("Damaged"), Usage::Damaged),
                           part(tr("Trash"), Usage::Trash), part(tr("Datasets, logs and other files"), Usage::Other)});

    const auto runs =
        std::ranges::count_if(m_session->runs(), [&](const auto& run) { return isWithin(run.first, node.path); });
    const QString size = shown(formatBytes(node.bytes));
    const bool isLowerBound = m_usage && !m_usage->problems.empty();
    QString facts = tr("%1, with %2").arg(size, shown(countOf(runs, "run")));
    if (!m_usage)
        facts = tr("%1 in runs; measuring the rest…").arg(size);
    else if (isLowerBound)
        facts = tr("at least %1, since some folders cannot be read").arg(size);
    m_ui->diskFacts->setText(facts);
    m_ui->freeSpace->setText(m_free ? tr("%1 free on this disk").arg(shown(formatBytes(*m_free)))
                                    : tr("Free space unknown"));
}

void DiskPage::showTrail()
{
    m_ui->diskTitle->setText(shown(nameOf(m_folder)));
    while (const std::unique_ptr<QLayoutItem> item{m_ui->trail->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater(); // it may be the one that was clicked
    }
    for (Path folder = m_folder; folder != m_session->folder() && isWithin(folder, m_session->folder());) {
        folder = folder.parent_path();
        QToolButton* button = linkButton("trailButton", shown(nameOf(folder)).replace('&', "&&") + " /");
        connect(button, &QToolButton::clicked, this, [this, folder] { zoomTo(folder); });
        m_ui->trail->insertWidget(0, button);
    }
}

void DiskPage::showShares()
{
    const FolderUsage* usage = nullptr;
    for (std::size_t i = 0; m_usage && !usage && i < m_usage->folders.size(); ++i)
        usage = m_usage->folders[i].path.native() == m_folder.native() ? &m_usage->folders[i] : nullptr;
    m_ui->owners->setParts(usage ? ownersOf(*usage) : std::vector<ShareBar::Part>());
    m_ui->ages->setParts(usage ? agesOf(*usage) : std::vector<ShareBar::Part>());
}

void DiskPage::showSuggestions()
{
    struct Suggestion {
        SummaryCard* card;
        std::uint64_t bytes;
        QString title;
        QString detail;
    };
    const Savings savings = m_savings.value_or(Savings());
    const std::uint64_t pruned = savings.prune + savings.leftovers;
    const QString copies = tr("%1 there more than once").arg(shown(countOf(savings.duplicateFiles, "weight file")));
    std::vector<Suggestion> all{
        {m_ui->pruneCard, pruned, tr("Prune old checkpoints"),
         tr("keeps the best and the last %1").arg(suggestedKeepLast)},
        {m_ui->archiveCard, savings.prune > 0 ? pruned : 0, tr("Archive them"), tr("to another disk; loses nothing")},
        {m_ui->shrinkCard, savings.shrink, tr("Shrink them"), tr("keeps their weights; ends resuming")},
        {m_ui->stripCard, savings.finished, tr("Strip finished runs"), tr("keeps all weights; ends resuming")},
        {m_ui->compressCard, savings.compress, tr("Compress old checkpoints"), tr("loses nothing")},
        {m_ui->duplicatesCard, savings.duplicates, tr("Duplicates"), copies},
        {m_ui->trashCard, savings.trash, tr("Empty the trash"), tr("frees the space, and ends undo")},
    };
    std::ranges::stable_sort(all, std::greater(), &Suggestion::bytes);

    QWidget* before = m_ui->treemap;
    for (int place = 0; const auto& [card, bytes, title, detail] : all) {
        m_ui->suggestions->insertWidget(place++, card);
        card->setContent(title, bytes > 0 ? tr("about %1").arg(shown(formatBytes(bytes))) : tr("None can go"), detail);
        card->setVisible(bytes > 0 || (card == m_ui->duplicatesCard && savings.duplicateFiles > 0));
        setTabOrder(std::exchange(before, card), card);
    }

    const auto isOfOther = [this](const auto& run) { return !run.second->isOwn && isWithin(run.first, m_folder); };
    QString hint = all[0].bytes > 0
                       ? tr("Each opens its plan first. They work on the same checkpoints, so they do not add up.")
                       : tr("There is nothing to reclaim.");
    if (std::ranges::any_of(m_session->runs(), isOfOther))
        hint += ' ' + tr("Only your own runs are counted; right-click a folder to plan for others.");
    m_ui->suggestionHint->setText(m_savings ? hint : tr("Working out what could be freed…"));
}

} // namespace cairn::app
