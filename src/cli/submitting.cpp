// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/submitting.h"

#include "api/hosts.h"
#include "base/text.h"
#include "cli/console.h"

namespace cairn::cli {
namespace {

struct SubmissionDocument {
    OptionalText script;
    std::size_t tasks = 0;
    OptionalText job;

    CAIRN_FIELDS(script, tasks, job)
};

/// It follows the job's files, and asks Slurm ever more rarely.
Result<JobReport> await(const Context& context, const BatchJob& job)
{
    using namespace std::chrono_literals;
    constexpr std::chrono::milliseconds longestPause = 5s;
    constexpr std::chrono::milliseconds longestBetweenQuestions = 60s;
    bool wasReached = true;
    std::chrono::milliseconds waited{};
    std::chrono::milliseconds nextQuestion = 3s;
    for (;;) {
        const bool asksSlurm = waited >= nextQuestion;
        if (asksSlurm)
            nextQuestion = waited + std::min(waited, longestBetweenQuestions);
        Task quiet = context.task.quiet();
        Result<JobReport> report = context.client.ask(JobRequest{job.job, asksSlurm}, quiet);
        if (report && report->job.hasEnded())
            return report;
        if (std::exchange(wasReached, report.has_value()) && report.failedAs(ErrorKind::Disconnected))
            context.console.warn(
                fmt::format("{}. Job {} goes on, and this keeps trying.", report.error().text(), job.id));
        if (report) {
            const BatchJob& now = report->job;
            context.task.relay(
                {fmt::format("Job {}: {}, {} of {} done", now.id, enumName(now.state), now.done, now.total),
                 now.bytesDone, now.bytes});
        } else if (!report.failedAs(ErrorKind::Disconnected) && !report.failedAs(ErrorKind::Cancelled)) {
            return report;
        }
        const std::chrono::milliseconds pause = std::clamp<std::chrono::milliseconds>(waited / 10, 200ms, longestPause);
        if (!context.task.sleep(pause))
            return fail(ErrorKind::Cancelled, {}, "job {0} goes on; to stop it, run: cairnctl jobs {1} --cancel {0}",
                        job.id, shellWord(context.flags.operands.at(0).native()));
        waited += pause;
    }
}

} // namespace

Json Submission::fields() const
{
    return toJson(SubmissionDocument{
        .script = unlessEmpty(script), .tasks = draft.tasks, .job = job ? OptionalText(job->id) : std::nullopt});
}

Result<Submission> submit(const Context& context, JobWork work)
{
    const auto& [client, flags, console, task] = context;
    const SbatchOptions given = CAIRN_TRY(parseSbatchOptions(flags.slurm.options));
    const SbatchOptions usual = CAIRN_TRY(parseSbatchOptions(CAIRN_TRY(settingsOfHost(flags.origin())).sbatch));
    const SbatchOptions options = overlaid(usual, given);

    Submission submission;
    submission.draft = CAIRN_TRY(client.ask(DraftRequest{std::move(work), flags.slurm.tasks}, task));
    if (submission.draft.tasks == 0)
        return submission;
    submission.script = submission.draft.script(options);
    if (!flags.yes)
        return submission;

    const BatchJob job = CAIRN_TRY(client.ask(SubmitRequest{submission.draft.job, options}, task));
    submission.job = job;
    if (const Result<> remembered = rememberSbatchOptions(flags.origin(), options); !remembered)
        console.warn(remembered.error());
    if (flags.slurm.waits) {
        console.warn(fmt::format("Submitted job {}, of {}.", job.id, countOf(job.total, "task")));
        submission.report = CAIRN_TRY(await(context, job));
    }
    return submission;
}

Result<int> announce(const Context& context, const Submission& submission, Json json)
{
    Console& console = context.console;
    const JobDraft& draft = submission.draft;
    const std::optional<Error> refusal = context.flags.yes ? draft.preview.refusal : std::nullopt;
    if (refusal)
        console.warn(*refusal);
    if (context.flags.json) {
        json.update(submission.fields());
        console.writeJson(json);
        return refusal ? 1 : 0;
    }
    console.line(draft.summary);
    if (draft.tasks == 0) {
        console.line(draft.preview.refusal ? "Add --force to get a job." : "There is nothing to submit.");
        return refusal ? 1 : 0;
    }
    console.line({});
    for (const std::string_view line : split(submission.script, '\n'))
        console.line(line);
    if (submission.job)
        console.line(fmt::format("Submitted job {}, of {}. `cairnctl jobs` follows it.", submission.job->id,
                                 countOf(draft.tasks, "task")));
    else
        console.line(fmt::format("Nothing was submitted. Add --yes to do so, as {}.", countOf(draft.tasks, "task")));
    return refusal ? 1 : 0;
}

} // namespace cairn::cli
