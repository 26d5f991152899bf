// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/loginprompts.h"
#include "app/mainwindow.h"
#include "support/faultyfilesystem.h"
#include "support/testdir.h"

#include <QAbstractItemView>
#include <QLabel>

#include <atomic>

namespace cairn::test {

/// Drives the real window with clicks and keys, on a copy of the sample runs. Every model in it is under
/// QAbstractItemModelTester, and a test fails if the UI thread touches the runs' disk.
/// With CAIRN_SERVE set to a cairnctl, the window reaches its service through a pipe to that. With CAIRN_TEST_SERVER,
/// which tests/system/servers.py sets, it opens the runs through a real sshd.
class WindowDriver : public QObject {
    Q_OBJECT

protected:
    template <typename T>
    T* find(const char* name = nullptr) const
    {
        T* child = m_window->findChild<T*>(name);
        if (!child)
            throw std::runtime_error(fmt::format("there is no {}", name ? name : T::staticMetaObject.className()));
        return child;
    }

    std::string label(const char* name) const { return find<QLabel>(name)->text().toStdString(); }
    /// What a card or a chart says to a screen reader.
    std::string spoken(const char* name) const { return find<QWidget>(name)->accessibleName().toStdString(); }
    QModelIndex rowNamed(const char* view, const QString& name) const;
    /// What the row says, badges included.
    std::string row(const QString& name, const char* view = "checkpointTable") const;
    /// The first cell of each row, joined by spaces.
    QString rowNames(const char* view) const;

    /// Waits until no job is left, and no signal is due.
    void settle() const;
    void clickRow(const char* viewName, const QString& name, Qt::KeyboardModifiers modifiers = {}) const;
    void click(QWidget* widget) const;
    void clickTool(const char* action) const;
    void press(QKeyCombination keys) const;
    void type(const char* field, const QString& text) const;
    void go(app::Page page) const;
    void agree() const;
    /// Opens the samples, and goes to that run if one is named.
    void openSamples(const char* run = nullptr);
    void launch();
    /// How the window names a path in the folder of the test.
    Path place(const Path& relative = {}) const;

    std::unique_ptr<TestDir> m_dir;
    std::unique_ptr<FaultyFileSystem> m_fs;
    std::string m_origin = qEnvironmentVariableIsSet("CAIRN_TEST_SERVER") ? "ssh://behind" : "";
    app::LoginPrompts m_prompts;
    std::unique_ptr<Client> m_service;
    std::unique_ptr<Client> m_client;
    std::unique_ptr<app::MainWindow> m_window;
    std::atomic<bool> m_diskStalls = false;

protected Q_SLOTS:
    void init();
    void cleanup();

private:
    std::unique_ptr<Client> makeClient();
    void noteAccess();

    const std::thread::id m_uiThread = std::this_thread::get_id();
    std::atomic<int> m_readsOnUiThread = 0;
};

} // namespace cairn::test
