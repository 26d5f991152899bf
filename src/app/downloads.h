// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <vector>

class QWidget;

namespace cairn::app {

/// Fetches models from the folder's machine.
class Downloads : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Downloads(Session& session, QWidget* window);

    /// Asks for the folder that they go into.
    void offer(const std::vector<Path>& sources);

private:
    void start(const std::vector<Path>& sources, const Path& folder);

    Session& m_session;
    QWidget* m_window;
};

} // namespace cairn::app
