// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/watcher.h"

#include "app/strings.h"

#include <utility>

namespace cairn::app {

Watcher::Watcher(Session& session)
    : m_session(session)
    , m_round(session.jobs())
{
    m_timer.setSingleShot(true);
    m_timer.setInterval(std::chrono::seconds(defaultWatchSeconds));
    connect(&m_timer, &QTimer::timeout, this, &Watcher::look);
}

void Watcher::start(const Path& folder, const WatchOptions& options)
{
    m_folder = folder;
    m_options = options;
    m_warnings.clear();
    Q_EMIT changed();
    look();
}

void Watcher::stop()
{
    m_round.abandon();
    m_timer.stop();
    m_folder.clear();
    Q_EMIT changed();
}

void Watcher::look()
{
    m_timer.stop();
    if (m_session.jobs().isChanging()) // the user's own change comes first
        return m_timer.start();
    m_round.start(
        JobKind::Background,
        [&workspace = m_session.workspace(), folder = m_folder, options = m_options,
         change = m_session.changeOptions()](Job& job) {
            return watchOnce(workspace, folder, options, change, job.task);
        },
        [this](const Result<WatchRound>& round) { finishRound(round); });
}

void Watcher::finishRound(const Result<WatchRound>& round)
{
    if (!round) {
        m_session.report(round.error());
        return stop();
    }
    m_timer.start();
    QStringList warnings;
    if (round->error)
        warnings << shown(round->error->text()) + '.';
    for (const std::string& warning : round->warnings)
        warnings.prepend(shown(warning)); // that of a full disk comes last, and matters most
    const QStringList known = std::exchange(m_warnings, warnings);
    warnings.removeIf([&](const QString& warning) { return known.contains(warning); });
    if (!warnings.isEmpty() || !round->summary.empty())
        Q_EMIT m_session.noticed({warnings.isEmpty() ? Tone::Good : Tone::Warning,
                                  tr("Watching %1. %2 %3")
                                      .arg(shown(nameOf(m_folder)), shown(round->summary), warnings.value(0))
                                      .simplified()});
    if (!round->summary.empty())
        m_session.reload({m_folder});
}

} // namespace cairn::app
