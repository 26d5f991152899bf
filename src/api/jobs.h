// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/planning.h"
#include "api/queries.h"
#include "api/values/sbatch.h"

#include <vector>

namespace cairn {

// The requests for work that Slurm runs as an array of tasks. A job is named by its folder.

inline constexpr std::size_t defaultTasks = 32;
/// The most that Slurm allows unless it is told otherwise.
inline constexpr std::size_t mostTasks = 1000;
/// What planning may read on a login node.
inline constexpr std::uint64_t lightReading = 2'000'000'000;
/// From here on, the window offers to submit the work.
inline constexpr std::uint64_t heavyWork = 10'000'000'000;

using JobWork = std::variant<ValidateRequest, PlanRequest>;

/// Whether a job can make this kind of change.
bool canBeSubmitted(const Change& change);

/// A job that has been divided into tasks, and not yet submitted.
struct JobDraft {
    Path job;
    std::size_t tasks = 0; ///< with none, there is nothing to submit
    std::uint64_t bytes = 0;
    std::string summary; ///< "Validates 120 checkpoints (3.1 TB) in 32 tasks."
    Preview preview;     ///< of a change
    SbatchOptions options;
    std::string commands;

    /// With the user's options in place of its own of the same names.
    std::string script(const SbatchOptions& chosen) const;

    CAIRN_FIELDS(job, tasks, bytes, summary, preview, options, commands)
};

/// It writes nothing, though its plan first recovers unless that is a dry run.
struct DraftRequest {
    static constexpr std::string_view tag = "draft";
    using Reply = JobDraft;

    JobWork work;
    std::size_t tasks = defaultTasks; ///< at most

    CAIRN_FIELDS(work, tasks)
};

enum class JobState { Queued, Running, Done, Failed, Cancelled };

struct BatchJob {
    Path job;
    std::string id;                    ///< Slurm's, of its first submission
    std::vector<std::string> slurmIds; ///< of that, and of each retry
    std::string operation;
    std::vector<Path> paths; ///< what it is aimed at
    Timestamp submitted = 0;
    JobState state = JobState::Queued;
    std::size_t done = 0; ///< tasks
    std::size_t total = 0;
    std::uint64_t bytesDone = 0;
    std::uint64_t bytes = 0;
    std::vector<Error> errors; ///< the first few of each task, and the damage that a validation found
    std::string summary;       ///< of what it did, once it has ended

    bool hasEnded() const { return state != JobState::Queued && state != JobState::Running; }

    CAIRN_FIELDS(job, id, slurmIds, operation, paths, submitted, state, done, total, bytesDone, bytes, errors, summary)
};

/// Submits a draft, once, through the service that made it.
struct SubmitRequest {
    static constexpr std::string_view tag = "submit";
    using Reply = BatchJob;

    Path job;
    SbatchOptions options;

    CAIRN_FIELDS(job, options)
};

/// The user's jobs that are aimed at, into or above a folder, newest first.
struct JobsRequest {
    static constexpr std::string_view tag = "jobs";
    using Reply = std::vector<BatchJob>;

    Path folder;
    /// Only Slurm knows that a task has died, but it must not be asked often. All else comes from files.
    bool asksSlurm = true;

    CAIRN_FIELDS(folder, asksSlurm)
};

struct JobReport {
    BatchJob job;
    // Once it has ended: what the request would have answered had it been made directly.
    Outcome outcome;
    std::vector<Validation> validations;

    CAIRN_FIELDS(job, outcome, validations)
};

struct JobRequest {
    static constexpr std::string_view tag = "job";
    using Reply = JobReport;

    Path job;
    bool asksSlurm = true;

    CAIRN_FIELDS(job, asksSlurm)
};

/// Its tasks stop at a safe point, and what they have done stays.
struct CancelJobRequest {
    static constexpr std::string_view tag = "cancel-job";
    using Reply = BatchJob;

    Path job;

    CAIRN_FIELDS(job)
};

/// Submits again the tasks of an ended job that are not done.
struct RetryJobRequest {
    static constexpr std::string_view tag = "retry-job";
    using Reply = BatchJob;

    Path job;
    SbatchOptions options; ///< in place of those in its script

    CAIRN_FIELDS(job, options)
};

/// Does one task here, as its script asks. It may be asked any number of times. The reply is what went wrong.
struct TaskRequest {
    static constexpr std::string_view tag = "task";
    using Reply = std::vector<Error>;

    Path job;
    std::size_t index = 0;

    CAIRN_FIELDS(job, index)
};

} // namespace cairn
