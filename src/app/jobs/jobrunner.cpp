// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/jobs/jobrunner.h"

#include "app/strings.h"

#include <QDeadlineTimer>
#include <QTimer>

#include <unistd.h>

#include <algorithm>
#include <utility>

namespace cairn::app {

// Results cross under a std::mutex and Qt only wakes the UI thread, so ThreadSanitizer can follow every hand-over
// without an instrumented Qt.
JobRunner::JobRunner()
{
    connect(this, &JobRunner::deliveryPending, this, &JobRunner::deliver, Qt::QueuedConnection);
}

JobRunner::~JobRunner()
{
    for (auto& [id, job] : m_jobs)
        job.worker.requestStop();
    m_jobs.clear();
}

JobId JobRunner::launch(JobKind kind, std::function<void(Job&)> work)
{
    const JobId id = ++m_lastId;
    const auto observe = [this, id](const Progress& progress) {
        if (progress.notice)
            post({id, [this, text = progress.notice->text] { Q_EMIT noticed(shown(text)); }});
        const std::scoped_lock lock(m_mutex);
        Measured& measured = m_progress[id];
        if (progress.done == 0)
            measured.began = std::chrono::steady_clock::now();
        measured.progress = progress;
    };
    auto run = [this, id, observe, work = std::move(work)](const std::stop_token& stop) {
        // On Linux this is for the thread and its helpers. They fill every core, and the window goes first.
        std::ignore = ::nice(10);
        Job job{Task(stop, observe), [this, id](std::function<void()> call) { post({id, std::move(call)}); }};
        work(job);
        post({id, nullptr});
    };
    m_jobs[id] = {.kind = kind, .worker = Worker(std::move(run))};
    Q_EMIT activityChanged();
    return id;
}

void JobRunner::discard(std::shared_ptr<const void> large)
{
    launch(JobKind::Background,
           [held = std::make_shared<std::shared_ptr<const void>>(std::move(large))](Job&) { *held = nullptr; });
}

void JobRunner::post(Delivery delivery)
{
    const std::scoped_lock lock(m_mutex);
    m_deliveries.push_back(std::move(delivery));
    if (!std::exchange(m_isWakeUpDue, true)) // one wake-up serves all that arrive before it
        Q_EMIT deliveryPending(QPrivateSignal());
}

void JobRunner::deliver()
{
    const QDeadlineTimer slice(std::chrono::milliseconds(8));
    std::unique_lock lock(m_mutex);
    m_isWakeUpDue = false;
    do {
        if (m_deliveries.empty())
            return;
        Delivery delivery = std::move(m_deliveries.front());
        m_deliveries.pop_front();
        if (!delivery.call)
            m_progress.erase(delivery.id);
        lock.unlock();
        if (!delivery.call) {
            m_jobs.erase(delivery.id);
            Q_EMIT activityChanged();
        } else if (const auto job = m_jobs.find(delivery.id); job != m_jobs.end() && !job->second.abandoned) {
            delivery.call();
        }
        delivery.call = nullptr; // what it holds must not go under the lock
        lock.lock();
    } while (!slice.hasExpired());
    // The rest waits until input and painting have had their turn.
    if (!std::exchange(m_isWakeUpDue, true))
        QTimer::singleShot(1, this, &JobRunner::deliver);
}

void JobRunner::cancel(JobId id)
{
    if (const auto job = m_jobs.find(id); job != m_jobs.end())
        job->second.worker.requestStop();
}

void JobRunner::abandon(JobId id)
{
    if (const auto job = m_jobs.find(id); job != m_jobs.end())
        job->second.abandoned = true;
    cancel(id);
}

bool JobRunner::isChanging() const
{
    return std::ranges::any_of(m_jobs, [](const auto& job) { return job.second.kind == JobKind::Change; });
}

QString JobRunner::Status::pace() const
{
    if (perSecond < 1 || progress.total == 0)
        return {};
    const double left = double(progress.total - std::min(progress.total, progress.done)) / perSecond;
    return tr("%1/s · %2 left")
        .arg(shown(formatBytes(std::uint64_t(perSecond))), shown(formatDuration(std::int64_t(left) + 1)));
}

std::vector<JobRunner::Status> JobRunner::statuses() const
{
    std::vector<Status> all;
    const std::scoped_lock lock(m_mutex);
    for (const auto& [id, job] : m_jobs) {
        if (job.abandoned || job.kind == JobKind::Background)
            continue;
        Status& status = all.emplace_back(Status{id, {}, job.kind});
        if (const auto measured = m_progress.find(id); measured != m_progress.end()) {
            const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - measured->second.began;
            status.progress = measured->second.progress;
            status.perSecond = elapsed.count() > 0.5 ? double(status.progress.done) / elapsed.count() : 0;
        }
    }
    return all;
}

std::optional<JobRunner::Status> JobRunner::foremost() const
{
    const std::vector<Status> all = statuses();
    if (all.empty())
        return std::nullopt;
    return std::ranges::max(all, {}, [](const Status& status) { return std::pair(status.kind, status.id); });
}

} // namespace cairn::app
