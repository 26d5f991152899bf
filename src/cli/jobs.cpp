// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/commands.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/table.h"

#include <algorithm>

namespace cairn::cli {
namespace {

struct JobDocument {
    std::string id;
    std::string operation;
    JobState state = JobState::Queued;
    std::size_t done = 0;
    std::size_t total = 0;
    Problems errors;
    std::uint64_t bytesDone = 0;
    std::uint64_t bytes = 0;
    std::string submitted;
    std::vector<std::string> slurmIds;
    std::vector<std::string> paths;
    std::string folder;
    std::string summary;

    CAIRN_FIELDS(id, operation, state, done, total, errors, bytesDone, bytes, submitted, slurmIds, paths, folder,
                 summary)
};

struct JobsDocument {
    std::vector<JobDocument> jobs;

    CAIRN_FIELDS(jobs)
};

JobDocument describeJob(const Console& console, const BatchJob& job)
{
    JobDocument document{.id = job.id,
                         .operation = job.operation,
                         .state = job.state,
                         .done = job.done,
                         .total = job.total,
                         .bytesDone = job.bytesDone,
                         .bytes = job.bytes,
                         .submitted = formatLocalTime(job.submitted).substr(0, 19),
                         .slurmIds = job.slurmIds,
                         .folder = job.job,
                         .summary = job.summary};
    for (const Error& error : job.errors)
        document.errors.push_back(console.documentOf(error));
    for (const Path& path : job.paths)
        document.paths.push_back(console.spell(path));
    return document;
}

void printJobs(Console& console, const std::vector<JobDocument>& documents)
{
    Table table({"ID", "OPERATION", "STATE", ">TASKS", ">SIZE", "SUBMITTED", "PATH"});
    for (const JobDocument& job : documents) {
        const std::string more = job.paths.size() > 1 ? fmt::format(" and {} more", job.paths.size() - 1) : "";
        table.add({job.id, job.operation, enumName(job.state), fmt::format("{}/{}", job.done, job.total),
                   formatBytes(job.bytes), replaceAll(job.submitted.substr(0, 16), "T", " "),
                   (job.paths.empty() ? "" : job.paths[0]) + more});
    }
    console.write(documents.empty() ? "You have no jobs for that folder.\n" : table.text());
    for (const JobDocument& job : documents) {
        if (!job.summary.empty())
            console.line(fmt::format("Job {}: {}", job.id, job.summary));
        for (const ProblemDocument& error : job.errors)
            console.line(
                fmt::format("Job {}: {}", job.id, Error{error.kind, error.path.value_or(""), error.message}.text()));
    }
}

} // namespace

Result<int> jobs(const Context& context, const JobsArguments& arguments)
{
    const auto& [client, flags, console, task] = context;
    std::vector<BatchJob> all = CAIRN_TRY(client.ask(JobsRequest{arguments.folder}, task));
    if (const std::string& id = arguments.retried.empty() ? arguments.cancelled : arguments.retried; !id.empty()) {
        const auto isNamed = [&](const BatchJob& job) {
            return job.id == id || std::ranges::count(job.slurmIds, id) > 0;
        };
        const auto named = std::ranges::find_if(all, isNamed);
        if (named == all.end())
            return fail(ErrorKind::NotFound, arguments.folder, "you have no job {} for it", id);
        *named =
            CAIRN_TRY(arguments.retried.empty() ? client.ask(CancelJobRequest{named->job}, task)
                                                : client.ask(RetryJobRequest{named->job, arguments.options}, task));
    }

    JobsDocument document;
    for (const BatchJob& job : all)
        document.jobs.push_back(describeJob(console, job));
    if (flags.json)
        console.writeJson(toJson(document));
    else
        printJobs(console, document.jobs);
    return 0;
}

Result<int> doTask(const Context& context, const TaskRequest& request)
{
    if (context.flags.json)
        return fail(ErrorKind::Usage, {}, "a task writes its result into its job's folder, and so has no --json");
    const std::vector<Error> faults = CAIRN_TRY(context.client.ask(request, context.task));
    context.console.report(faults);
    return faults.empty() ? 0 : 1;
}

} // namespace cairn::cli
