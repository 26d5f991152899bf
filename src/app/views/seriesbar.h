// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <QWidget>

class QGridLayout;

namespace cairn::app {

/// The series of a run that no rule thins, or that the user has marked, each with the buttons that settle it.
/// It hides itself if there is none.
class SeriesBar : public QWidget {
    Q_OBJECT

public:
    explicit SeriesBar(QWidget* parent = nullptr);

    void showRun(const Run& run);

Q_SIGNALS:
    /// With no value, the evidence is to decide again.
    void markRequested(const cairn::Path& member, std::optional<bool> areSaves);

private:
    void addRow(int row, const std::vector<const Checkpoint*>& members, const Evidence& evidence);

    QGridLayout* m_grid;
};

} // namespace cairn::app
