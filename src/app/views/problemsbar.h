// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <QWidget>

class QLabel;
class QPushButton;

namespace cairn::app {

/// What is amiss in a run, with the actions that put it right. It hides itself if nothing is.
class ProblemsBar : public QWidget {
    Q_OBJECT

public:
    explicit ProblemsBar(QWidget* parent = nullptr);

    void showRun(const Run& run);

Q_SIGNALS:
    void repairRequested();
    void unpinningRequested();
    void restoringRequested();
    void deletionRequested();

private:
    QPushButton* addButton(const char* name, const QString& text, const QString& toolTip,
                           void (ProblemsBar::*signal)());

    QLabel* m_text;
    QPushButton* m_repair = nullptr;
    QPushButton* m_unpin = nullptr;
    QPushButton* m_restore = nullptr;
    QPushButton* m_delete = nullptr;
};

} // namespace cairn::app
