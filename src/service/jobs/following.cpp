// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/answers.h"

#include "base/text.h"
#include "batch/jobfolder.h"
#include "batch/slurm.h"
#include "operations/summary.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

using TaskState = TaskStatus::State;

Result<JobFolder> jobAt(const Workspace& workspace, const Path& folder)
{
    if (folder.parent_path() != workspace.jobsFolder || !isDigit(nameOf(folder).c_str()[0]))
        return fail(ErrorKind::NotFound, folder, "it is not a job of this user's");
    return JobFolder(workspace.fs, folder);
}

/// The end of its log says whether time or memory ran out.
Error whyUnfinished(FileSystem& fs, const JobFolder& folder, std::size_t index, TaskState state)
{
    constexpr std::uint64_t longestEnd = 1000;
    const auto log = fs.open(folder.logOf(index));
    if (!log && state == TaskState::Waiting)
        return {ErrorKind::Refused, folder.path(),
                fmt::format("task {} never began: Slurm dropped it, or its node cannot reach this folder", index)};
    const std::uint64_t size = log ? (*log)->size() : 0;
    const std::uint64_t length = std::min(size, longestEnd);
    const std::string end = log ? (*log)->readString(size - length, length).value_or("") : "";
    const std::vector<std::string_view> lines = split(trimmed(end), '\n');
    const auto isSlurms = [](std::string_view line) { return line.starts_with("slurmstepd"); };
    const auto verdict = std::find_if(lines.rbegin(), lines.rend(), isSlurms);
    const std::string_view last =
        verdict != lines.rend() ? *verdict : trimmed(end).substr(trimmed(end).rfind('\n') + 1);
    return {ErrorKind::Refused, folder.logOf(index),
            fmt::format("task {} was ended before it had finished{}{}", index, last.empty() ? "" : ": ", last)};
}

/// Tells the state of jobs from their files. It asks Slurm at most once, and only about unfinished ones.
class JobReader {
public:
    JobReader(FileSystem& fs, bool asksSlurm, Task& task)
        : m_fs(fs)
        , m_asksSlurm(asksSlurm)
        , m_task(task)
    {
    }

    Result<BatchJob> read(const JobFolder& folder)
    {
        BatchJob job = CAIRN_TRY(fromFiles(folder));
        if (job.hasEnded() || !m_asksSlurm || isInSlurm(job))
            return job;
        const auto lock = CAIRN_TRY(folder.lock(m_task));
        JobHeading heading = CAIRN_TRY(folder.heading());
        heading.hasLeftSlurm = heading.slurmIds == job.slurmIds; // unless it has been submitted again meanwhile
        CAIRN_TRY(folder.write(heading));
        return fromFiles(folder);
    }

private:
    /// In doubt it is.
    bool isInSlurm(const BatchJob& job)
    {
        if (!m_live) {
            m_asked = now();
            m_live = slurm::liveJobs(m_task);
        }
        constexpr Timestamp longestSubmission = 180 * nanosPerSecond;
        if (job.slurmIds.empty())
            return m_asked - job.submitted < longestSubmission;
        return !*m_live || (*m_live)->contains(job.slurmIds.back()) || job.submitted > m_asked;
    }

    Result<BatchJob> fromFiles(const JobFolder& folder) const
    {
        const JobHeading heading = CAIRN_TRY(folder.heading());
        BatchJob job{.job = folder.path(),
                     .id = heading.slurmIds.empty() ? nameOf(folder.path()) : heading.slurmIds[0],
                     .slurmIds = heading.slurmIds,
                     .operation = heading.operation,
                     .paths = heading.paths,
                     .submitted = heading.submitted,
                     .total = heading.taskBytes.size(),
                     .summary = heading.summary};
        std::map<TaskState, std::size_t> counts;
        for (std::size_t index = 0; index < job.total; ++index) {
            const auto found = folder.status(index);
            const TaskStatus status =
                found ? *found : TaskStatus{.state = TaskState::Failed, .errors = {found.error()}};
            ++counts[status.state];
            job.bytes += heading.taskBytes[index];
            job.bytesDone += status.state == TaskState::Done ? heading.taskBytes[index] : status.bytesDone;
            std::ranges::copy(status.errors, std::back_inserter(job.errors));
            const bool hasEnded = status.state == TaskState::Done || status.state == TaskState::Failed;
            if (!hasEnded && heading.hasLeftSlurm && !heading.isCancelled)
                job.errors.push_back(whyUnfinished(m_fs, folder, index, status.state));
        }
        job.done = counts[TaskState::Done];
        const bool isAtWork = counts[TaskState::Running] > 0 && !heading.hasLeftSlurm;
        if (job.done == job.total)
            job.state = JobState::Done;
        else if (heading.isCancelled && !isAtWork)
            job.state = JobState::Cancelled;
        else if (heading.hasLeftSlurm || job.done + counts[TaskState::Failed] == job.total)
            job.state = JobState::Failed;
        else
            job.state = isAtWork ? JobState::Running : JobState::Queued;
        return job;
    }

    FileSystem& m_fs;
    const bool m_asksSlurm;
    Task& m_task;
    Timestamp m_asked = 0;
    std::optional<Result<std::set<std::string>>> m_live;
};

std::vector<JobFolder> allJobs(const Workspace& workspace)
{
    std::vector<Path> paths;
    for (const DirEntry& entry : workspace.fs.list(workspace.jobsFolder).value_or(std::vector<DirEntry>()))
        paths.push_back(workspace.jobsFolder / entry.name);
    std::ranges::sort(paths, std::greater());
    std::vector<JobFolder> folders;
    for (const Path& path : paths) {
        if (const auto folder = jobAt(workspace, path))
            folders.push_back(*folder);
    }
    return folders;
}

void forgetOldJobs(const Workspace& workspace)
{
    constexpr Timestamp keptFor = 90 * Timestamp(86400) * nanosPerSecond;
    for (const JobFolder& folder : allJobs(workspace)) {
        const auto info = workspace.fs.stat(folder.path());
        if (info && now() - info->modified > keptFor && folder.heading())
            std::ignore = removeTree(workspace.fs, folder.path());
    }
}

Error shortfallOf(const BatchJob& job)
{
    const std::string tasks = fmt::format("{} of {} done", job.done, countOf(job.total, "task"));
    if (job.state == JobState::Cancelled)
        return {ErrorKind::Cancelled, {}, fmt::format("job {} was cancelled, with {}", job.id, tasks)};
    Error first = job.errors.empty() ? Error{ErrorKind::Refused, {}, "it failed"} : job.errors[0];
    first.cause += fmt::format(" (job {}, {})", job.id, tasks);
    return first;
}

Result<> gatherResults(const JobFolder& folder, JobReport& report)
{
    const JobOrder order = CAIRN_TRY(folder.order());
    Outcome& all = report.outcome;
    all = {.id = order.operationId, .skipped = order.preview.skipped, .folders = report.job.paths};
    std::set<std::string> warned;
    const auto isNew = [&](const auto& warning) { return warned.insert(warning.text).second; };
    for (std::size_t index = 0; index < report.job.total; ++index) {
        TaskResult result = CAIRN_TRY(folder.result(index));
        std::ranges::move(result.validations, std::back_inserter(report.validations));
        std::ranges::move(result.outcome.items, std::back_inserter(all.items));
        std::ranges::move(result.outcome.skipped, std::back_inserter(all.skipped));
        std::ranges::copy_if(result.outcome.warnings, std::back_inserter(all.warnings), isNew);
        std::ranges::move(result.outcome.evaluations, std::back_inserter(all.evaluations));
    }
    const auto pathOf = [](const auto& thing) -> const std::string& { return thing.path.native(); };
    std::ranges::stable_sort(report.validations, naturalLess, pathOf);
    std::ranges::stable_sort(all.items, naturalLess, pathOf);
    if (report.job.state != JobState::Done)
        all.error = shortfallOf(report.job);
    all.summary = std::holds_alternative<PlanRequest>(order.work)
                      ? summarizePart(order.preview, all)
                      : fmt::format("Validated {}.", countOf(report.validations.size(), "checkpoint"));
    return {};
}

Result<> addSummary(const JobFolder& folder, BatchJob& job, const Task& task)
{
    JobReport report{.job = job};
    CAIRN_TRY(gatherResults(folder, report));
    job.summary = report.outcome.summary;

    const auto lock = CAIRN_TRY(folder.lock(task));
    JobHeading heading = CAIRN_TRY(folder.heading());
    heading.summary = job.summary;
    const bool wasRetried = heading.slurmIds != job.slurmIds;
    return wasRetried ? Result<>() : folder.write(heading);
}

} // namespace

Result<BatchJob> answer(Workspace& workspace, const SubmitRequest& request, Task& task)
{
    const SbatchOptions options = CAIRN_TRY(parseSbatchOptions(request.options));
    CAIRN_TRY(slurm::require());
    auto job = workspace.drafts.take(request.job);
    if (!job)
        return fail(ErrorKind::NotFound, {}, "that job was submitted already, or is another service's; plan again");
    forgetOldJobs(workspace);

    const JobFolder folder(workspace.fs, request.job);
    job->heading.submitted = now();
    Result<> created = folder.create(*job, job->draft.script(options));
    if (!created)
        created.error().cause += "; CAIRN_JOBS_DIR can name another folder that the compute nodes share";
    const Result<std::string> id = created ? slurm::submit(folder.script(), {}, task) : Failure(created.error());
    if (!id) {
        std::ignore = removeTree(workspace.fs, folder.path());
        workspace.drafts.add(std::move(*job)); // to be tried with other options
        return Failure(id.error());
    }
    job->heading.slurmIds = {*id};
    CAIRN_TRY(folder.write(job->heading));
    return JobReader(workspace.fs, false, task).read(folder);
}

Result<std::vector<BatchJob>> answer(Workspace& workspace, const JobsRequest& request, Task& task)
{
    const Path place = CAIRN_TRY(workspace.locator.real(request.folder));
    const auto concernsIt = [&](const Path& path) { return isWithin(path, place) || isWithin(place, path); };
    JobReader reader(workspace.fs, request.asksSlurm, task);
    std::vector<BatchJob> jobs;
    for (const JobFolder& folder : allJobs(workspace)) {
        CAIRN_TRY(task.check());
        const auto heading = folder.heading();
        if (!heading && !heading.failedAs(ErrorKind::NotFound))
            task.notify({NoticeCode::RunPassedOver, heading.error().text()});
        if (!heading || std::ranges::none_of(heading->paths, concernsIt))
            continue;
        BatchJob& job = jobs.emplace_back(CAIRN_TRY(reader.read(folder)));
        if (job.hasEnded() && job.summary.empty())
            std::ignore = addSummary(folder, job, task); // it is listed all the same
    }
    return jobs;
}

Result<JobReport> answer(Workspace& workspace, const JobRequest& request, Task& task)
{
    const JobFolder folder = CAIRN_TRY(jobAt(workspace, request.job));
    JobReport report;
    report.job = CAIRN_TRY(JobReader(workspace.fs, request.asksSlurm, task).read(folder));
    if (report.job.hasEnded())
        CAIRN_TRY(gatherResults(folder, report));
    return report;
}

Result<BatchJob> answer(Workspace& workspace, const CancelJobRequest& request, Task& task)
{
    const JobFolder folder = CAIRN_TRY(jobAt(workspace, request.job));
    BatchJob job = CAIRN_TRY(JobReader(workspace.fs, true, task).read(folder));
    if (job.hasEnded())
        return job;
    {
        // A task that begins from now on sees this, even if Slurm is out of reach.
        const auto lock = CAIRN_TRY(folder.lock(task));
        JobHeading heading = CAIRN_TRY(folder.heading());
        heading.isCancelled = true;
        CAIRN_TRY(folder.write(heading));
    }
    if (!job.slurmIds.empty())
        CAIRN_TRY(slurm::cancel(job.slurmIds.back(), task));

    constexpr int looks = 20; // most tasks stop at once
    JobReader reader(workspace.fs, false, task);
    for (int look = 0; look < looks && !CAIRN_TRY(reader.read(folder)).hasEnded(); ++look)
        CAIRN_TRY(task.sleep(std::chrono::milliseconds(100)));
    return JobReader(workspace.fs, true, task).read(folder);
}

Result<BatchJob> answer(Workspace& workspace, const RetryJobRequest& request, Task& task)
{
    SbatchOptions options = CAIRN_TRY(parseSbatchOptions(request.options));
    const JobFolder folder = CAIRN_TRY(jobAt(workspace, request.job));
    const BatchJob job = CAIRN_TRY(JobReader(workspace.fs, true, task).read(folder));
    const auto lock = CAIRN_TRY(folder.lock(task));
    JobHeading heading = CAIRN_TRY(folder.heading());
    if (!job.hasEnded() || heading.slurmIds != job.slurmIds)
        return fail(ErrorKind::Refused, {}, "job {} has not ended; wait for it, or cancel it first", job.id);
    if (job.state == JobState::Done)
        return fail(ErrorKind::Refused, {}, "every task of job {} is done", job.id);

    // Its tasks must find it ready, and so all this is taken back if Slurm refuses.
    std::map<std::size_t, TaskStatus> earlier;
    std::vector<std::string> indices;
    for (std::size_t index = 0; index < job.total; ++index) {
        TaskStatus status = folder.status(index).value_or(TaskStatus());
        if (status.state == TaskState::Done)
            continue;
        CAIRN_TRY(folder.write(index, TaskStatus{.bytesDone = status.bytesDone}));
        earlier[index] = std::move(status);
        indices.push_back(std::to_string(index));
    }
    options.push_back("--array=" + join(indices, ","));
    const auto id = slurm::submit(folder.script(), overlaid({}, options), task);
    if (!id) {
        for (const auto& [index, status] : earlier)
            std::ignore = folder.write(index, status);
        return Failure(id.error());
    }
    heading.slurmIds.push_back(*id);
    heading.submitted = now();
    heading.isCancelled = heading.hasLeftSlurm = false;
    heading.summary.clear();
    CAIRN_TRY(folder.write(heading));
    return JobReader(workspace.fs, false, task).read(folder);
}

} // namespace cairn
