// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"

#include <QWidget>

#include <map>
#include <memory>
#include <vector>

namespace Ui {
class RunPage;
}

namespace cairn::app {

class CheckpointModel;
class Session;

/// The current run: its summary, its plot and its table, all showing the session's one selection.
class RunPage : public QWidget {
    Q_OBJECT

public:
    explicit RunPage(QWidget* parent = nullptr);
    ~RunPage() override;

    void attach(Session& session);

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);
    void validationRequested();
    void pruneRequested();

private:
    void showRun();
    void showSummary();
    void showHealthCard();
    void showCurves();
    void showMarkers();
    void showSelection();
    void showColumns();
    void chooseColumns(const QPoint& position);
    void selectFromTable();
    void selectFromPlot(const Path& checkpoint, Qt::KeyboardModifiers modifiers);

    std::unique_ptr<Ui::RunPage> m_ui;
    Session* m_session = nullptr;
    CheckpointModel* m_model = nullptr;
    std::vector<std::vector<std::string>> m_groups; ///< the metrics behind each entry of the chooser
    QString m_chosenGroup;
    std::map<QString, bool> m_chosenColumns;
    bool m_syncing = false;
};

} // namespace cairn::app
