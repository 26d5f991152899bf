// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"
#include "app/settings.h"

class QMainWindow;
class QMenu;

namespace cairn::app {

/// Ties the Settings to the window: its layout, its theme, its recent folders and how each was left.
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
    void saveView();
    void restoreView();

    Session& m_session;
    QMainWindow& m_window;
    Settings m_settings;
    Path m_folder; ///< that `m_view` is of
    FolderView m_view;
};

} // namespace cairn::app
