// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/plots/chartgrid.h"

#include <QFrame>

class QLabel;
class QTreeWidget;

namespace cairn::app {

/// Names every line of the charts, and shows or hides it. It is also their read-out, which so covers no data.
class ChartLegend : public QFrame {
    Q_OBJECT

public:
    explicit ChartLegend(QWidget* parent = nullptr);

    void attach(Session& session);
    void setBoard(std::shared_ptr<const ChartBoard> board);
    void showReadOut(const ReadOut& readOut);
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void showHighlight();

    Session* m_session = nullptr;
    std::shared_ptr<const ChartBoard> m_board = std::make_shared<ChartBoard>();
    QLabel* m_heading;
    QTreeWidget* m_list;
};

/// A check box for whether training curves are shown, which any number of views may have.
QWidget* trainingSwitch(Sweep& sweep, const char* name);

} // namespace cairn::app
