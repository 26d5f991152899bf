// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

class QWidget;

namespace cairn::app {

/// What the window's reading actions do. Each returns at once, and its work goes on in a job.
class Commands : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Commands(Session& session, QWidget* window);

    /// Takes the selection, or the whole run if nothing is selected.
    void validate();
    void validateRun();
    void compare();
    void copyPaths();

private:
    void runValidation(const std::vector<Path>& paths);

    Session& m_session;
    const Workspace& m_workspace;
    QWidget* m_window;
    LatestJob m_comparison;
};

} // namespace cairn::app
