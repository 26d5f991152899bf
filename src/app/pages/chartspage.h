// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/historyloader.h"

#include <QWidget>

class QComboBox;
class QLineEdit;
class QPushButton;
class QToolButton;

namespace cairn::app {

class ChartGrid;
class ChartLegend;

/// Every metric of every run: a grid of charts, its legend, and what to colour and group by.
class ChartsPage : public QWidget {
    Q_OBJECT

public:
    explicit ChartsPage(QWidget* parent = nullptr);

    void attach(Session& session);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeTools();
    void rebuild();
    void present(std::shared_ptr<const ChartBoard> board);
    void showChoices();
    void fillGroupMenu();
    void showChartMenu(const ChartTags& tags, const QPoint& position);
    void pinTogether(const ChartTags& tags, const ChartTags& replaced);

    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    std::optional<HistoryLoader> m_loader;
    bool m_isStale = false; ///< something changed while the board was being made
    std::shared_ptr<const ChartBoard> m_board = std::make_shared<ChartBoard>();
    ChartGrid* m_grid;
    ChartLegend* m_legend;
    QLineEdit* m_search;
    QToolButton* m_combine;
    QToolButton* m_clearFilter;
    QComboBox* m_colorBy;
    QPushButton* m_groupBy;
};

} // namespace cairn::app
