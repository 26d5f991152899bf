// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/preferences.h"

#include "app/strings.h"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenu>
#include <QScreen>
#include <QSplitter>

namespace cairn::app {

Preferences::Preferences(Session& session, QMainWindow& window)
    : m_session(session)
    , m_window(window)
{
}

void Preferences::attach(QMenu& themes, QMenu& recent)
{
    auto* group = new QActionGroup(this);
    for (const auto& [mode, text] : {std::pair(theme::Mode::System, tr("As the &Desktop")),
                                     {theme::Mode::Light, tr("&Light")},
                                     {theme::Mode::Dark, tr("Dar&k")}}) {
        QAction* action = group->addAction(themes.addAction(text, this, [this, chosen = mode] {
            m_settings.setTheme(chosen);
            theme::apply(chosen);
        }));
        action->setCheckable(true);
        action->setChecked(mode == m_settings.theme());
    }
    fillRecent(recent);
    connect(&m_session, &Session::folderChanged, this, [this, &recent] {
        m_settings.addRecentFolder(m_session.folder());
        fillRecent(recent);
        saveView();
        restoreView();
    });
    connect(&m_session, &Session::currentChanged, this, [this] {
        if (m_session.current() && m_session.folder() == m_folder)
            m_view.currentRun = m_session.currentRunPath();
    });

    if (!m_window.restoreGeometry(m_settings.layout("window")))
        m_window.resize(m_window.size().boundedTo(m_window.screen()->availableSize()));
    for (QSplitter* splitter : m_window.findChildren<QSplitter*>())
        splitter->restoreState(m_settings.layout(splitter->objectName()));
}

void Preferences::fillRecent(QMenu& menu)
{
    menu.clear();
    for (const Path& folder : m_settings.recentFolders())
        menu.addAction(shown(folder.native()).replace('&', "&&"), this, [this, folder] { m_session.open(folder); });
    menu.setEnabled(!menu.isEmpty());
}

void Preferences::saveView()
{
    m_view.choices = m_session.sweep().choices();
    if (!m_folder.empty())
        m_settings.setViewOf(m_folder, m_view);
}

void Preferences::restoreView()
{
    m_folder = m_session.folder();
    m_view = m_settings.viewOf(m_folder);
    m_session.preferRun(m_view.currentRun);
    m_session.sweep().setFilter({});
    m_session.sweep().change([this](SweepChoices& choices) { choices = m_view.choices; });
}

void Preferences::saveLayout()
{
    saveView();
    m_settings.setLayout("window", m_window.saveGeometry());
    for (const QSplitter* splitter : m_window.findChildren<QSplitter*>())
        m_settings.setLayout(splitter->objectName(), splitter->saveState());
}

} // namespace cairn::app
