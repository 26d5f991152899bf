// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/leaderboard.h"

#include <QWidget>

namespace Ui {
class OverviewPage;
}

namespace cairn::app {

class TableView;

/// The whole folder at a glance: the best run, what is damaged, what could be freed, and a leaderboard.
class OverviewPage : public QWidget {
    Q_OBJECT

public:
    explicit OverviewPage(QWidget* parent = nullptr);
    ~OverviewPage() override;

    void attach(Session& session);
    TableView& table() const;

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);
    void runsMenuRequested(const std::vector<cairn::Path>& runs, const QPoint& globalPosition);
    void validationRequested();
    void pruneRequested();
    /// Of the checkpoint that has just been selected.
    void exportRequested();
    void comparisonRequested(const cairn::Path& a, const cairn::Path& b);

private:
    void connectBoard();
    void rebuild();
    void present(Leaderboard board);
    void showCards();
    void followSelection();
    void followCurrentRun();
    void revealTrouble();

    std::unique_ptr<Ui::OverviewPage> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    bool m_isStale = false; ///< the runs changed while the leaderboard was being made
    Leaderboard m_board;
};

} // namespace cairn::app
