// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/poller.h"

namespace cairn::app {
namespace {

constexpr std::chrono::milliseconds shortestInterval(2000);
constexpr int restPerWork = 20;

struct Look {
    std::shared_ptr<const Fingerprints> prints;
    std::vector<Path> changed;
    std::chrono::milliseconds took{};
};

Look lookAt(const Workspace& workspace, const Path& folder, const Fingerprints* known, Timestamp openedAt, Task& task)
{
    const Timestamp start = now();
    Look look{std::make_shared<Fingerprints>(workspace.fingerprints(folder, task).value_or(Fingerprints()))};
    if (known) {
        look.changed = changedFolders(*known, *look.prints);
    } else { // the scan may have missed whatever is newer than its start
        for (const auto& [path, print] : *look.prints) {
            if (print.newest + 2 * nanosPerSecond >= openedAt)
                look.changed.push_back(path);
        }
    }
    look.took = std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::nanoseconds(now() - start));
    return look;
}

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
    m_known.reset();
    m_openedAt = now();
    m_timer.start(shortestInterval);
}

void Poller::look()
{
    // Reloading now would start the reading over, and a log that grows fast would never be read to its end.
    if (m_session.isLoading() || m_session.jobs().isChanging())
        return m_timer.start(shortestInterval);
    m_timer.stop();
    m_job.start(
        JobKind::Background,
        [&workspace = m_session.workspace(), folder = m_session.folder(), known = m_known,
         openedAt = m_openedAt](Job& job) { return lookAt(workspace, folder, known.get(), openedAt, job.task); },
        [this](const Look& found) {
            m_known = found.prints;
            if (!found.changed.empty())
                m_session.reload(found.changed);
            m_timer.start(std::max(shortestInterval, restPerWork * found.took));
        });
}

} // namespace cairn::app
