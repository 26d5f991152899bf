// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"
#include "app/settings.h"

class QMainWindow;
class QMenu;

namespace cairn::app {

/// Ties the Settings to the window: its layout, its theme and its recent folders.
class Preferences : public QObject {
    Q_OBJECT

public:
    Preferences(Session& session, QMainWindow& window);

    /// Fills the menus, and restores the window's size and its splitters.
    void attach(QMenu& themes, QMenu& recent);
    void saveLayout();
    const Settings& settings() const { return m_settings; }

private:
    void fillRecent(QMenu& menu);

    Session& m_session;
    QMainWindow& m_window;
    Settings m_settings;
};

} // namespace cairn::app
