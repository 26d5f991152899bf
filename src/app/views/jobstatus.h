// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;
class QPushButton;

namespace cairn::app {

class JobRunner;
class Session;

/// The progress of the foremost job, with a way to cancel it. Work that ends at once never shows.
/// While there is none, it says where the selection is.
class JobStatus : public QWidget {
    Q_OBJECT

public:
    explicit JobStatus(Session& session, QWidget* parent = nullptr);

private:
    void poll();

    const Session& m_session;
    JobRunner& m_jobs;
    QTimer m_timer;
    QLabel* m_activity;
    QProgressBar* m_bar;
    QPushButton* m_cancel;
};

} // namespace cairn::app
