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

void Watcher::start(const WatchRequest& request)
{
    m_request = request;
    m_request.applies = true;
    m_warnings.clear();
    Q_EMIT changed();
    look();
}

void Watcher::stop()
{
    m_round.abandon();
    m_timer.stop();
    m_request.folder.clear();
    Q_EMIT changed();
}

void Watcher::look()
{
    m_timer.stop();
    if (m_session.jobs().isChanging()) // the user's own change comes first
        return m_timer.start();
    m_request.settings = m_session.planSettings();
    m_round.start(
        JobKind::Background,
        [&client = m_session.client(), request = m_request](Job& job) { return client.ask(request, job.task); },
        [this](const Result<WatchRound>& round) { finishRound(round); });
}

void Watcher::finishRound(const Result<WatchRound>& round)
{
    if (round.failedAs(ErrorKind::Disconnected)) // the window says so
        return m_timer.start();
    if (!round) {
        m_session.report(round.error());
        return stop();
    }
    m_timer.start();
    QStringList warnings;
    if (round->error)
        warnings << shown(round->error->text()) + '.';
    for (const Notice& warning : round->warnings)
        warnings.prepend(shown(warning.text)); // that of a full disk comes last, and matters most
    const QStringList known = std::exchange(m_warnings, warnings);
    warnings.removeIf([&](const QString& warning) { return known.contains(warning); });
    if (!warnings.isEmpty() || !round->summary.empty())
        Q_EMIT m_session.noticed({warnings.isEmpty() ? Tone::Good : Tone::Warning,
                                  tr("Watching %1. %2 %3")
                                      .arg(shown(nameOf(m_request.folder)), shown(round->summary), warnings.value(0))
                                      .simplified()});
    if (!round->summary.empty())
        m_session.reload({m_request.folder});
}

} // namespace cairn::app
