// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

namespace cairn::app {

/// Looks for changes beneath the session's folder, and has the runs that changed read again.
/// A large or slow folder is looked at less often, so that looking takes a small share of the time.
class Poller : public QObject {
    Q_OBJECT

public:
    explicit Poller(Session& session);

    void look();

Q_SIGNALS:
    /// The folder's machine has gone out of reach, and why; or with nothing, it is back.
    void reachChanged(const QString& why);

private:
    void restart();
    void noteReach(const QString& why);

    Session& m_session;
    LatestJob m_job;
    QTimer m_timer;
    std::string m_token; ///< empty before the first look
    Timestamp m_openedAt = 0;
    QString m_whyUnreachable;
};

} // namespace cairn::app
