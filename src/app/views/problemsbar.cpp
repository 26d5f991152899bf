// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/problemsbar.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

#include <algorithm>

namespace cairn::app {
namespace {

QString describeOrphans(const Run& run)
{
    std::uint64_t bytes = 0;
    for (const Orphan& orphan : run.orphans)
        bytes += orphan.bytes;
    if (run.orphans.size() == 1)
        return ProblemsBar::tr("The run still holds %1 (%2).")
            .arg(shown(describe(run, run.orphans[0])), shown(formatBytes(bytes)));
    return ProblemsBar::tr("The run still holds the data of %1 packed files that are no longer there (%2).")
        .arg(QString::number(run.orphans.size()), shown(formatBytes(bytes)));
}

QStringList linesFor(const Run& run)
{
    QStringList lines;
    const auto add = [&](const Error& problem) {
        const QString line = shown(problem.path == run.path ? problem.cause : findingOf(problem, run.path).message);
        if (!lines.contains(line))
            lines << line;
    };
    constexpr std::size_t most = 100;
    for (const std::vector<Error>* problems : {&run.holds, &run.problems}) {
        for (std::size_t i = 0; i < std::min(problems->size(), most); ++i)
            add((*problems)[i]);
    }
    return lines;
}

} // namespace

ProblemsBar::ProblemsBar(QWidget* parent)
    : QWidget(parent)
    , m_text(new QLabel(this))
{
    m_text->setObjectName("problems");
    m_text->setProperty("role", "note");
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(m_text, 1);
    m_repair =
        addButton("repairRun", tr("Repair…"), tr("See what a repair would put right"), &ProblemsBar::repairRequested);
    m_unpin = addButton("unpinLost", tr("Unpin"), tr("Give up the pins whose checkpoints are gone"),
                        &ProblemsBar::unpinningRequested);
    m_restore = addButton("restoreOrphans", tr("Restore…"), tr("Write those files back from their packed data"),
                          &ProblemsBar::restoringRequested);
    m_delete = addButton("deleteOrphans", tr("Delete…"), tr("Delete that packed data for good"),
                         &ProblemsBar::deletionRequested);
}

QPushButton* ProblemsBar::addButton(const char* name, const QString& text, const QString& toolTip,
                                    void (ProblemsBar::*signal)())
{
    auto* button = new QPushButton(text, this);
    button->setObjectName(name);
    button->setProperty("role", "small");
    button->setToolTip(toolTip);
    layout()->addWidget(button);
    connect(button, &QPushButton::clicked, this, signal);
    return button;
}

void ProblemsBar::showRun(const Run& run)
{
    constexpr int most = 3;
    const QStringList all = linesFor(run);
    QStringList lines = all.mid(0, most);
    if (all.size() > most)
        lines << tr("and %1 more").arg(std::max<qsizetype>(all.size(), std::ssize(run.problems)) - most);
    if (!run.holds.empty())
        lines.prepend(tr("On hold: no rule removes anything from this run."));
    if (!run.orphans.empty())
        lines << describeOrphans(run);
    m_text->setText(lines.join('\n'));
    m_text->setToolTip(asToolTip(all.size() > most ? all.join('\n') : QString()));
    theme::setTone(m_text, Tone::Warning);

    const auto isStrict = [&](const Path& annex) {
        return std::ranges::count(run.strictFolders, run.knownAs(annex)) > 0;
    };
    m_repair->setVisible(!run.lostPins.empty() || std::ranges::any_of(run.annexes, isStrict));
    m_unpin->setVisible(!run.lostPins.empty());
    m_restore->setVisible(!run.orphans.empty());
    m_delete->setVisible(!run.orphans.empty());
    setVisible(!lines.isEmpty());
}

} // namespace cairn::app
