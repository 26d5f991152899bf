// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/chart.h"

namespace cairn::app {

/// Keeps the curves of the runs that the charts show, thinned so that many runs fit in memory.
class HistoryLoader : public QObject {
    Q_OBJECT

public:
    explicit HistoryLoader(Session& session);

    /// Reads those that it lacks or that have changed, in this order.
    void want(std::vector<Path> runs);
    const Histories& histories() const { return m_histories; }

Q_SIGNALS:
    void loaded();

private:
    void loadSome();

    Session& m_session;
    LatestJob m_job;
    std::vector<Path> m_wanted;
    Histories m_histories;
    RunSummaries m_readFor; ///< what the session knew of each when it was read
};

} // namespace cairn::app
