// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/sweep.h"

#include <QSettings>

namespace cairn::app {

/// How the user left a folder.
struct FolderView {
    SweepChoices choices;
    Path currentRun;

    CAIRN_FIELDS(choices, currentRun)
};

/// What the window remembers between launches. docs/state.md describes the file.
class Settings {
public:
    Settings();
    explicit Settings(const QString& file);

    theme::Mode theme() const;
    void setTheme(theme::Mode mode);

    /// The latest first.
    std::vector<Path> recentFolders() const;
    void addRecentFolder(const Path& folder);

    FolderView viewOf(const Path& folder) const;
    void setViewOf(const Path& folder, const FolderView& view);

    QString archiveTarget() const;
    void setArchiveTarget(const QString& target);

    QString evaluationCommand() const;
    void setEvaluationCommand(const QString& command);

    /// What a widget's saveState() or saveGeometry() gave.
    QByteArray layout(const QString& name) const;
    void setLayout(const QString& name, const QByteArray& state);

private:
    void set(const QString& key, const QVariant& value);

    QSettings m_store;
};

} // namespace cairn::app
