// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/slurmjobs.h"

#include "app/strings.h"
#include "app/views/submitdialog.h"

#include <algorithm>

namespace cairn::app {
namespace {

constexpr std::chrono::seconds lookWhileBusy(5);
constexpr std::chrono::seconds lookOtherwise(60);

} // namespace

SlurmJobs::SlurmJobs(Session& session, QWidget* window)
    : m_session(session)
    , m_window(window)
    , m_look(session.jobs())
{
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &SlurmJobs::look);
    connect(&session, &Session::folderChanged, this, [this] {
        m_look.abandon();
        m_nextQuestion = {};
        adopt({});
        look();
    });
}

void SlurmJobs::look()
{
    if (!m_session.hasSlurm())
        return m_timer.stop();
    const auto time = std::chrono::steady_clock::now();
    const JobsRequest request{.folder = m_session.folder(), .asksSlurm = time >= m_nextQuestion};
    if (request.asksSlurm)
        m_nextQuestion = time + lookOtherwise;
    m_look.start(
        JobKind::Background,
        [&client = m_session.client(), request](Job& job) { return client.ask(request, job.task); },
        [this](Result<std::vector<BatchJob>> jobs) {
            if (jobs)
                adopt(std::move(*jobs));
            m_timer.start(std::ranges::all_of(m_jobs, &BatchJob::hasEnded) ? lookOtherwise : lookWhileBusy);
        });
}

void SlurmJobs::adopt(std::vector<BatchJob> jobs)
{
    const std::vector<BatchJob> earlier = std::exchange(m_jobs, std::move(jobs));
    for (const BatchJob& job : m_jobs) {
        const auto before = std::ranges::find(earlier, job.job, &BatchJob::job);
        if (before != earlier.end() && !before->hasEnded() && job.hasEnded())
            announceEnd(job);
    }
    Q_EMIT changed();
}

void SlurmJobs::announceEnd(const BatchJob& job)
{
    m_session.jobs().start(
        JobKind::Background,
        [&client = m_session.client(), request = JobRequest{job.job, false}](Job& running) {
            return client.ask(request, running.task);
        },
        [this](const Result<JobReport>& report) {
            if (!report)
                return m_session.report(report.error());
            const BatchJob& ended = report->job;
            Message message{Tone::Good, tr("Slurm job %1: %2").arg(shown(ended.id), shown(report->outcome.summary))};
            if (ended.state == JobState::Cancelled)
                message = {Tone::Plain, tr("Cancelled. ") + message.text};
            if (!ended.errors.empty()) {
                const Error& first = ended.errors[0];
                message = {Tone::Bad,
                           message.text + ' ' + shown(Error{first.kind, nameOf(first.path), first.cause}.text())};
            }
            Q_EMIT m_session.noticed(message);
            // New validations change no file, so no look at the folder would notice them.
            m_session.reload({m_session.folder(), m_session.currentRunPath()});
        });
}

void SlurmJobs::announceSubmission(const BatchJob& job)
{
    std::erase_if(m_jobs, [&](const BatchJob& other) { return other.job == job.job; });
    m_jobs.insert(m_jobs.begin(), job);
    m_jobs[0].state = JobState::Queued; // so that even the quickest is seen to end
    Q_EMIT m_session.noticed(
        {Tone::Good, tr("Submitted Slurm job %1. It goes on if you close this window.").arg(shown(job.id))});
    Q_EMIT submitted();
    look();
}

void SlurmJobs::offer(JobWork work)
{
    auto* dialog = new SubmitDialog(m_session, m_window);
    connect(dialog, &SubmitDialog::submitted, this, &SlurmJobs::announceSubmission);
    dialog->draft(std::move(work), {});
}

void SlurmJobs::offerPlan(PlanRequest request, const Preview& plan)
{
    request.validatesAtMost = 0; // what the plan on show has read is remembered
    auto* dialog = new SubmitDialog(m_session, m_window);
    connect(dialog, &SubmitDialog::submitted, this, &SlurmJobs::announceSubmission);
    dialog->draft(std::move(request), plan.items);
}

void SlurmJobs::offerRetry(const BatchJob& job)
{
    auto* dialog = new SubmitDialog(m_session, m_window);
    connect(dialog, &SubmitDialog::submitted, this, &SlurmJobs::announceSubmission);
    dialog->retry(job);
}

void SlurmJobs::cancel(const BatchJob& job)
{
    m_session.jobs().start(
        JobKind::Reading,
        [&client = m_session.client(), request = CancelJobRequest{job.job}](Job& running) {
            return client.ask(request, running.task);
        },
        [this](const Result<BatchJob>& cancelled) { cancelled ? look() : m_session.report(cancelled.error()); });
}

} // namespace cairn::app
