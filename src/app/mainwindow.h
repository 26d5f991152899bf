// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/changes.h"
#include "app/commands.h"

#include <QMainWindow>

namespace Ui {
class MainWindow;
}

namespace cairn::app {

/// Wires the pages and the actions to one Session.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(FileSystem& fs = realFileSystem());
    ~MainWindow() override;

    Session& session() { return m_session; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void connectActions();
    void connectPages();
    void updateActions();
    void showPage();
    void chooseFolder();
    void showAbout();

    Session m_session;
    Commands m_commands;
    Changes m_changes;
    std::unique_ptr<Ui::MainWindow> m_ui;
};

} // namespace cairn::app
