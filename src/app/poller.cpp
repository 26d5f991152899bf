// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/poller.h"

#include "app/strings.h"

namespace cairn::app {
namespace {

constexpr std::chrono::milliseconds shortestInterval(2000);
constexpr int restPerWork = 20;

} // namespace

Poller::Poller(Session& session)
    : m_session(session)
    , m_job(session.jobs())
{
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &Poller::look);
    connect(&session, &Session::folderChanged, this, &Poller::restart);
}

void Poller::restart()
{
    m_job.abandon();
    m_token.clear();
    noteReach({});
    m_openedAt = now();
    m_timer.start(shortestInterval);
}

void Poller::noteReach(const QString& why)
{
    if (std::exchange(m_whyUnreachable, why) != why)
        Q_EMIT reachChanged(why);
}

void Poller::look()
{
    // Reloading now would start the reading over, and a log that grows fast would never be read to its end.
    if (m_session.isLoading() || m_session.jobs().isChanging())
        return m_timer.start(shortestInterval);
    m_timer.stop();
    // At the first look, the scan may have missed whatever is newer than its start.
    const Timestamp start = now();
    const ChangedRequest request{
        .folder = m_session.folder(), .since = m_token, .recentSeconds = (start - m_openedAt) / nanosPerSecond + 2};
    m_job.start(
        JobKind::Background,
        [&client = m_session.client(), request](Job& job) { return client.ask(request, job.task); },
        [this, start](const Result<ChangedFolders>& changed) {
            if (changed.failedAs(ErrorKind::Disconnected)) {
                noteReach(shown(changed.error().cause));
                return m_timer.start(shortestInterval);
            }
            if (!m_whyUnreachable.isEmpty()) // whatever was being read is still to be
                m_session.reload({m_session.folder(), m_session.currentRunPath()});
            noteReach({});
            if (changed)
                m_token = changed->token;
            if (changed && !changed->folders.empty())
                m_session.reload(changed->folders);
            const auto took =
                std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::nanoseconds(now() - start));
            m_timer.start(std::max(shortestInterval, restPerWork * took));
        });
}

} // namespace cairn::app
