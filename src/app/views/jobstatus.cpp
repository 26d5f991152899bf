// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/jobstatus.h"

#include "app/session.h"
#include "app/strings.h"
#include "app/views/elidedlabel.h"

#include <QHBoxLayout>
#include <QProgressBar>
#include <QPushButton>

namespace cairn::app {

JobStatus::JobStatus(Session& session, QWidget* parent)
    : QWidget(parent)
    , m_session(session)
    , m_jobs(session.jobs())
    , m_activity(new ElidedLabel(this))
    , m_bar(new QProgressBar(this))
    , m_cancel(new QPushButton(tr("Cancel"), this))
{
    m_activity->setProperty("role", "muted");
    m_bar->setTextVisible(false);
    m_bar->setFixedWidth(200);
    m_cancel->setObjectName("cancelJob");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 0, 8, 0);
    layout->addWidget(m_activity, 1);
    layout->addWidget(m_bar);
    layout->addWidget(m_cancel);
    setMinimumHeight(m_cancel->sizeHint().height());

    m_timer.setInterval(150);
    connect(&m_timer, &QTimer::timeout, this, &JobStatus::poll);
    const auto follow = [this] {
        if (!m_jobs.foremost())
            poll();
        else if (!m_timer.isActive())
            m_timer.start();
    };
    connect(&m_jobs, &JobRunner::activityChanged, this, follow);
    connect(&session, &Session::selectionChanged, this, follow);
    connect(m_cancel, &QPushButton::clicked, this, [this] {
        if (const auto job = m_jobs.foremost())
            m_jobs.cancel(job->id);
    });
    poll();
}

void JobStatus::poll()
{
    const auto job = m_jobs.foremost();
    m_bar->setVisible(job.has_value());
    m_cancel->setVisible(job.has_value());
    if (!job) {
        m_timer.stop();
        const Path& place = m_session.selection().size() == 1 ? m_session.selection()[0] : m_session.currentRunPath();
        m_activity->setText(shown(relativePath(place, m_session.folder().parent_path()).native()));
        if (place.empty())
            m_activity->clear();
        return;
    }
    const Progress& progress = job->progress;
    m_activity->setText(shown(progress.activity) + "…" + "   " + job->pace());
    m_bar->setMaximum(progress.total > 0 ? 1000 : 0);
    if (progress.total > 0)
        m_bar->setValue(int(1000 * double(progress.done) / double(progress.total)));
}

} // namespace cairn::app
