// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QLineEdit;
class QListWidget;
class QPushButton;

namespace cairn::app {

/// Browses the folders of a server.
class RemoteBrowser : public QDialog {
    Q_OBJECT

public:
    /// Only to open a folder can the host be chosen.
    enum class Use { OpenFolder, ChooseFolder, ChooseFile };

    RemoteBrowser(Session& session, Use use, QWidget* parent);

    void go(const Path& folder);

Q_SIGNALS:
    void chosen(const cairn::Path& path);

private:
    QWidget* makeHostForm();
    std::string typedOrigin() const;
    void showHostSettings();
    void connectToHost();
    void showListing(const Result<Listing>& listing);
    void say(const QString& text, Tone tone);
    /// Empty if none is selected.
    Path selectedPath() const;
    void choose();
    void updateButtons();

    Session& m_session;
    const Use m_use;
    LatestJob m_job;
    Listing m_listing;
    QComboBox* m_host = nullptr;
    QLineEdit* m_agentFolder = nullptr;
    QLineEdit* m_program = nullptr;
    QPushButton* m_connect = nullptr;
    QLineEdit* m_path;
    QPushButton* m_up;
    QListWidget* m_entries;
    QLabel* m_status;
    QPushButton* m_choose;
};

} // namespace cairn::app
