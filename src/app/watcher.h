// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/requests.h"
#include "app/session.h"

#include <QTimer>

namespace cairn::app {

/// Keeps one folder within its limits for as long as the window is open, whichever folder that shows.
class Watcher : public QObject {
    Q_OBJECT

public:
    explicit Watcher(Session& session);

    void start(const WatchRequest& request);
    void stop();
    /// Empty unless it is watching.
    const Path& folder() const { return m_request.folder; }
    /// Starts a round now, rather than when the next is due.
    void look();

Q_SIGNALS:
    void changed();

private:
    void finishRound(const Result<WatchRound>& round);

    Session& m_session;
    LatestJob m_round;
    QTimer m_timer;
    WatchRequest m_request;
    QStringList m_warnings; ///< those that the user has been told of
};

} // namespace cairn::app
