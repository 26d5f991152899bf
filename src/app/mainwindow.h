// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/poller.h"
#include "app/preferences.h"
#include "app/windowactions.h"

#include <QMainWindow>

namespace Ui {
class MainWindow;
}

namespace cairn::app {

/// Wires the pages and the actions to one Session.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// The client must outlive it.
    explicit MainWindow(Client& client);
    ~MainWindow() override;

    Session& session() { return m_session; }
    Poller& poller() { return m_poller; }
    SlurmJobs& slurm() { return m_changes.slurm(); }
    /// A host with no path is browsed first.
    void open(const Path& place);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void connectPages();
    void connectMenus();
    void popUpFor(const Target& target, const QPoint& position);
    void showPage();

    Session m_session;
    Changes m_changes;
    Commands m_commands;
    Cleanups m_cleanups{m_session, m_changes};
    Poller m_poller;
    Preferences m_preferences;
    std::unique_ptr<Ui::MainWindow> m_ui;
    std::optional<WindowActions> m_actions;
};

} // namespace cairn::app
