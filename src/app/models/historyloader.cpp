// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/historyloader.h"

#include <algorithm>

namespace cairn::app {

HistoryLoader::HistoryLoader(Session& session)
    : m_session(session)
    , m_job(session.jobs())
{
    connect(&session, &Session::folderChanged, this, [this] {
        m_job.abandon();
        m_wanted.clear();
        m_readFor.clear();
        m_histories.clear();
        Q_EMIT loaded();
    });
}

void HistoryLoader::want(std::vector<Path> runs)
{
    m_wanted = std::move(runs);
    if (!m_job.isRunning())
        loadSome();
}

void HistoryLoader::loadSome()
{
    constexpr std::size_t mostAtOnce = 16;
    constexpr std::size_t pointsPerTag = 50'000;
    std::vector<Path> stale;
    for (const Path& run : m_wanted) {
        const auto known = m_session.runs().find(run);
        if (stale.size() < mostAtOnce && known != m_session.runs().end()
            && std::exchange(m_readFor[run], known->second) != known->second)
            stale.push_back(run);
    }
    if (stale.empty())
        return;
    const std::size_t mostPoints = std::clamp<std::size_t>(pointsPerTag / m_wanted.size(), 200, 4000);
    const auto read = [&client = m_session.client(), stale, mostPoints](Job& job) {
        Histories histories;
        for (const Path& run : stale) {
            if (auto reply =
                    client.ask(RunRequest{.path = run, .mostPoints = mostPoints}, job.task)) // the scan reports faults
                histories[run] = std::make_shared<const RunData>(std::move(reply->data));
        }
        return histories;
    };
    m_job.start(JobKind::Background, read, [this](const Histories& histories) {
        for (const auto& [run, data] : histories)
            m_histories[run] = data;
        Q_EMIT loaded();
        m_job.abandon(); // it has delivered, though it has not ended
        loadSome();
    });
}

} // namespace cairn::app
