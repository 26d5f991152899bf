// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

class QWidget;

namespace cairn::app {

class MetricPlot;
class RowsModel;
class SlurmJobs;

/// What the window's actions do that changes no run. Each returns at once, and long work goes on in a job.
class Commands : public QObject {
    Q_OBJECT

public:
    /// Dialogs are children of `window`.
    Commands(Session& session, SlurmJobs& slurm, QWidget* window);

    void chooseFolder();
    /// It starts at `place`, if that is on a server.
    void chooseRemoteFolder(const Path& place);
    /// Takes the selection, or the whole run if nothing is selected.
    void validate();
    void validateRun();
    void validateFolder();
    void submitValidation(const std::vector<Path>& paths);
    void copyPaths();
    void showInFileManager();
    void exportPlot(const MetricPlot& plot);
    void exportTable(const RowsModel& table);
    void showAbout();

private:
    /// Where there is Slurm, it first offers to submit heavy work.
    void startValidation(const std::vector<Path>& paths, std::uint64_t bytes);
    void runValidation(const std::vector<Path>& paths);
    void askWhereToSave(const QString& title, const QString& name, const QStringList& filters,
                        const std::function<void(const QString&)>& save);
    void writeFile(const QString& file, std::function<bool(QIODevice&)> write);

    Session& m_session;
    SlurmJobs& m_slurm;

    QWidget* m_window;
};

} // namespace cairn::app
