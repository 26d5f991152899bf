// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

class QWidget;

namespace cairn::app {

class MetricPlot;
class RowsModel;

/// What the window's actions do that changes no run. Each returns at once, and long work goes on in a job.
class Commands : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Commands(Session& session, QWidget* window);

    void chooseFolder();
    /// Takes the selection, or the whole run if nothing is selected.
    void validate();
    void validateRun();
    void validateFolder();
    void copyPaths();
    void showInFileManager();
    void exportPlot(const MetricPlot& plot);
    void exportTable(const RowsModel& table);
    void showAbout();

private:
    void runValidation(const std::vector<Path>& paths);
    void askWhereToSave(const QString& title, const QString& name, const QStringList& filters,
                        const std::function<void(const QString&)>& save);
    void writeFile(const QString& file, std::function<bool(QIODevice&)> write);

    Session& m_session;

    QWidget* m_window;
};

} // namespace cairn::app
