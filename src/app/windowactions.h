// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cleanups.h"
#include "app/commands.h"
#include "app/derivations.h"
#include "app/evaluations.h"

class QAction;
class QShortcut;

namespace Ui {
class MainWindow;
}

namespace cairn::app {

/// Gives the window's actions their work, and enables each when it applies. One that does not apply says why, in its
/// tooltip and when its shortcut is tried.
class WindowActions : public QObject {
    Q_OBJECT

public:
    WindowActions(Ui::MainWindow& ui, Session& session, Commands& commands, Changes& changes, Cleanups& cleanups,
                  QWidget& window);

    /// In the order of Page.
    QList<QAction*> pages() const;

private:
    struct Obstacle {
        QString toolTip; ///< the action's own
        QString reason;
        QShortcut* shortcut = nullptr; ///< takes the action's keys while it is disabled
    };

    void connectCommands();
    void connectChanges();
    void connectPages();
    void update();
    void updateSelectionActions(const QString& busy);
    /// An empty reason enables it.
    void bar(QAction* action, const QString& reason);

    Ui::MainWindow& m_ui;
    Session& m_session;
    Commands& m_commands;
    Changes& m_changes;
    Cleanups& m_cleanups;
    Derivations m_derivations{m_session, m_changes};
    QWidget& m_window;
    Evaluations m_evaluations{m_session, m_changes, &m_window};
    std::map<QAction*, Obstacle> m_obstacles;
    bool m_wasChanging = false;
};

} // namespace cairn::app
