// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/diskpage.h"

#include "app/strings.h"
#include "ui_diskpage.h"

#include <algorithm>
#include <utility>

namespace cairn::app {

DiskPage::DiskPage(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::DiskPage>())
{
    m_ui->setupUi(this);
    connect(m_ui->leftoversCard, &SummaryCard::clicked, this, &DiskPage::leftoversRequested);
    connect(m_ui->pruneCard, &SummaryCard::clicked, this, &DiskPage::pruneRequested);
    connect(m_ui->stripCard, &SummaryCard::clicked, this, &DiskPage::stripRequested);
    connect(m_ui->compressCard, &SummaryCard::clicked, this, &DiskPage::compressionRequested);
    connect(m_ui->trashCard, &SummaryCard::clicked, this, &DiskPage::trashRequested);
}

DiskPage::~DiskPage() = default;

void DiskPage::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    m_ui->treemap->attach(session);
    connect(&session, &Session::runsChanged, this, [this] {
        m_isStale = true;
        refresh();
    });
    connect(&session, &Session::folderChanged, this, [this] {
        m_job->abandon();
        m_free.reset();
        m_surveyed.reset();
    });
}

void DiskPage::showEvent(QShowEvent*)
{
    refresh();
}

void DiskPage::refresh()
{
    if (!isVisible())
        return;
    showUsage();
    showSuggestions();
    if (m_isStale && !m_job->isRunning() && !m_session->isScanning())
        survey();
}

void DiskPage::survey()
{
    m_isStale = false;
    m_job->start(
        JobKind::Background,
        [this, &client = m_session->client(), folder = m_session->folder()](Job& job) {
            if (const auto free = client.ask(FreeSpaceRequest{folder}, job.task)) {
                job.post([this, bytes = *free] {
                    m_free = bytes;
                    showUsage();
                });
            }
            return client.ask(SavingsRequest{folder}, job.task);
        },
        [this](const Result<Savings>& savings) {
            m_surveyed = savings.value_or(Savings());
            m_job->abandon(); // it has delivered, though it has not ended
            refresh();
        });
}

void DiskPage::showUsage()
{
    std::map<Usage, std::uint64_t> bytes;
    std::uint64_t total = 0;
    for (const auto& [path, run] : m_session->runs()) {
        std::uint64_t known = run->savings.leftovers;
        for (std::size_t i = 0; i < run->checkpoints.size(); ++i) {
            bytes[Usage(run->fates[i])] += run->checkpoints[i].bytes;
            known += run->checkpoints[i].bytes;
        }
        bytes[Usage::Reclaimable] += run->savings.leftovers;
        bytes[Usage::Trash] += run->trashBytes;
        bytes[Usage::Other] += run->bytes - std::min(run->bytes, known);
        total += run->bytesOnDisk();
    }
    const auto part = [&](const QString& name, Usage usage) {
        return ShareBar::Part{name, bytes[usage], [usage] { return colorOf(usage); }};
    };
    m_ui->usage->setParts({part(tr("Best, newest and protected"), Usage::Protected),
                           part(tr("Reclaimable"), Usage::Reclaimable), part(tr("Damaged"), Usage::Damaged),
                           part(tr("Trash"), Usage::Trash), part(tr("Logs and other files"), Usage::Other)});
    m_ui->diskFacts->setText(
        tr("%1 in %2").arg(shown(formatBytes(total)), shown(countOf(m_session->runs().size(), "run"))));
    m_ui->freeSpace->setText(m_free ? tr("%1 free on this disk").arg(shown(formatBytes(*m_free)))
                                    : tr("Free space unknown"));
}

void DiskPage::showSuggestions()
{
    Savings savings;
    for (const auto& [path, run] : m_session->runs())
        savings += run->savings;
    struct Suggestion {
        SummaryCard* card;
        std::optional<std::uint64_t> bytes; ///< unknown until the survey ends
        QString title;
        QString detail;
    };
    const auto surveyed = [this](std::uint64_t Savings::* field) {
        return m_surveyed ? std::optional(*m_surveyed.*field) : std::nullopt;
    };
    std::vector<Suggestion> all{
        {m_ui->pruneCard, savings.prune, tr("Prune old checkpoints"),
         tr("keeps the best and the last %1").arg(suggestedKeepLast)},
        {m_ui->stripCard, surveyed(&Savings::strip), tr("Strip optimizer state"),
         tr("keeps the weights, but ends resuming")},
        {m_ui->compressCard, surveyed(&Savings::compress), tr("Compress old checkpoints"), tr("loses nothing")},
        {m_ui->leftoversCard, savings.leftovers, tr("Remove leftovers"), tr("the debris of crashed saves")},
        {m_ui->trashCard, savings.trash, tr("Empty the trash"), tr("frees the space, and ends undo")},
    };
    std::ranges::stable_sort(all, std::greater(), &Suggestion::bytes);
    QWidget* before = m_ui->treemap;
    for (int place = 0; const auto& [card, bytes, title, detail] : all) {
        m_ui->suggestions->insertWidget(place++, card);
        card->setContent(title, bytes ? tr("about %1").arg(shown(formatBytes(*bytes))) : tr("Measuring…"), detail);
        card->setVisible(bytes != 0U);
        setTabOrder(std::exchange(before, card), card);
    }
    const bool hasAny = std::ranges::any_of(all, [](const Suggestion& s) { return s.bytes != 0U; });
    m_ui->suggestionHint->setText(
        hasAny ? tr("Each opens its plan first. Pruning, stripping and compressing work on the same checkpoints, so "
                    "they do not add up.")
               : tr("There is nothing to reclaim: all that is left is the best, the newest or protected."));
}

} // namespace cairn::app
