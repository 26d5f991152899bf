// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/changes.h"

namespace cairn::app {

/// Runs the user's evaluations, one batch after another. Each is a job from the start, so it can be cancelled while it
/// waits.
class Evaluations : public QObject {
    Q_OBJECT

public:
    Evaluations(Session& session, Changes& changes, QWidget* window);

    /// Asks for the command, and shows the plan.
    void open();
    /// That of the selected checkpoint.
    void showLog();

private:
    class Queue;

    void start(const EvaluateRequest& request, bool follows);
    void report(const Outcome& outcome);
    void openLog(const Path& checkpoint, const Path& log);

    Session& m_session;
    Changes& m_changes;
    QWidget* m_window;
    std::shared_ptr<Queue> m_queue;
};

} // namespace cairn::app
