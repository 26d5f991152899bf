// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;
class QPushButton;

namespace cairn::app {

class JobRunner;

/// The progress of the foremost job, with a way to cancel it. Work that ends at once never shows.
class JobStatus : public QWidget {
    Q_OBJECT

public:
    explicit JobStatus(JobRunner& jobs, QWidget* parent = nullptr);

private:
    void poll();

    JobRunner& m_jobs;
    QTimer m_timer;
    QLabel* m_activity;
    QProgressBar* m_bar;
    QPushButton* m_cancel;
};

} // namespace cairn::app
