// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/task.h"
#include "base/worker.h"

#include <QObject>

#include <deque>
#include <map>
#include <mutex>

namespace cairn::app {

/// What work has of its job, on the worker thread.
struct Job {
    Task task;
    /// Hands a partial result to the UI thread.
    std::function<void(std::function<void()>)> post;
};

enum class JobKind {
    Background, ///< follows the selection; not worth a progress bar
    Reading,
    Change, ///< always reports what it did, even when cancelled
};

using JobId = std::uint64_t;

/// Runs work on threads of its own, and delivers results on the UI thread, the only one that may call it.
/// Values go out with the work and come back with the result; the two sides share nothing else.
class JobRunner : public QObject {
    Q_OBJECT

public:
    struct Status {
        JobId id;
        Progress progress;
        JobKind kind = JobKind::Reading;
        double perSecond = 0; ///< since it last began to count; 0 while unknown

        /// "1.20 GB/s · 3 min left", or nothing.
        QString pace() const;
    };

    JobRunner();
    /// Stops every job and waits for it. Nothing more is delivered.
    ~JobRunner() override;

    /// Calls `work(Job&)` on a worker, and then `done(result)` here.
    template <typename Work, typename Done>
    JobId start(JobKind kind, Work work, Done done)
    {
        return launch(kind, [work = std::move(work), done = std::move(done)](Job& job) {
            job.post([result = std::make_shared<decltype(work(job))>(work(job)), done] { done(std::move(*result)); });
        });
    }

    /// Lets go of something on a worker, since freeing a large result can take longer than a frame.
    void discard(std::shared_ptr<const void> large);

    /// Asks the work to stop. It still delivers, usually a Cancelled error.
    void cancel(JobId id);
    /// Asks the work to stop, and drops whatever it delivers: for a result that has gone stale, or lost its receiver.
    void abandon(JobId id);

    bool isIdle() const { return m_jobs.empty(); }
    bool isChanging() const;
    bool isRunning(JobId id) const { return m_jobs.contains(id) && !m_jobs.at(id).abandoned; }
    /// The jobs worth showing, oldest first.
    std::vector<Status> statuses() const;
    /// The job that the user is most likely waiting for.
    std::optional<Status> foremost() const;

Q_SIGNALS:
    /// A job has started or ended.
    void activityChanged();
    /// A job has something to tell the user, and goes on.
    void noticed(const QString& text);
    void deliveryPending(QPrivateSignal);

private:
    struct Running {
        JobKind kind;
        bool abandoned = false;
        Worker worker;
    };
    struct Measured {
        Progress progress;
        std::chrono::steady_clock::time_point began;
    };
    struct Delivery {
        JobId id;
        std::function<void()> call; ///< null for the end of the job
    };

    JobId launch(JobKind kind, std::function<void(Job&)> work);
    void post(Delivery delivery);
    void deliver();

    JobId m_lastId = 0;
    std::map<JobId, Running> m_jobs;

    mutable std::mutex m_mutex; ///< guards the rest
    std::deque<Delivery> m_deliveries;
    bool m_isWakeUpDue = false;
    std::map<JobId, Measured> m_progress;
};

/// A place for one read at a time, in which the newest request wins. It must not outlive its runner.
class LatestJob {
public:
    explicit LatestJob(JobRunner& runner)
        : m_runner(runner)
    {
    }
    LatestJob(const LatestJob&) = delete;
    LatestJob& operator=(const LatestJob&) = delete;
    ~LatestJob() { abandon(); }

    template <typename Work, typename Done>
    void start(JobKind kind, Work work, Done done)
    {
        abandon();
        m_id = m_runner.start(kind, std::move(work), std::move(done));
    }

    void abandon() { m_runner.abandon(m_id); }
    void cancel() { m_runner.cancel(m_id); }
    bool isRunning() const { return m_runner.isRunning(m_id); }

private:
    JobRunner& m_runner;
    JobId m_id = 0;
};

} // namespace cairn::app
