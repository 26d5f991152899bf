// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/leaderboard.h"

#include <QDialog>

namespace cairn::app {

/// Lists the parameters and metrics of the leaderboard's runs. Ticking one adds its column at once.
class ColumnChooser : public QDialog {
    Q_OBJECT

public:
    ColumnChooser(const Leaderboard& board, Sweep& sweep, QWidget* parent);

private:
    std::vector<std::string> m_chosen;
};

} // namespace cairn::app
