// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <QWidget>

#include <map>
#include <memory>
#include <vector>

namespace Ui {
class RunPage;
}

namespace cairn::app {

class CheckpointModel;
class ProblemsBar;
class SeriesBar;
class RunPlot;
class Session;
class TableView;

/// The current run: its summary, its plot and its table, all showing the session's one selection.
class RunPage : public QWidget {
    Q_OBJECT

public:
    explicit RunPage(QWidget* parent = nullptr);
    ~RunPage() override;

    void attach(Session& session);
    RunPlot& plot() const;
    TableView& table() const;
    ProblemsBar& problems() const;
    SeriesBar& series() const;

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);
    void validationRequested();
    void pruneRequested();
    void rankingChosen(const cairn::MetricChoice& choice);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void showRun();
    void scrollToBest();
    void showSummary();
    void showHealthCard();
    void showRanking();
    void chooseRanking(bool isNewMetric);
    void showSelection();
    void showColumns();
    void chooseColumns(const QPoint& position);
    void selectFromTable();

    std::unique_ptr<Ui::RunPage> m_ui;
    Session* m_session = nullptr;
    CheckpointModel* m_model = nullptr;
    std::vector<std::string> m_metrics; ///< those that the ranking offers
    std::vector<Path> m_shownSelection;
    std::map<QString, bool> m_chosenColumns;
    Path m_scrolledRun; ///< whose best row has been brought into view
    bool m_syncing = false;
};

} // namespace cairn::app
