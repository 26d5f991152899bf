// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/jobs.h"

#include <vector>

namespace cairn {

// What a job keeps in its folder. docs/state.md describes the files.

struct PathState {
    Path path;
    std::string state;

    CAIRN_FIELDS(path, state)
};

/// The least that a task takes: a checkpoint to read, or the runs that must change under one lock.
struct WorkUnit {
    std::vector<Path> paths; ///< none stands for all that the request is aimed at
    std::vector<Path> homes;
    std::uint64_t bytes = 0;
    std::vector<PlanItem> items;         ///< all that it may change
    std::vector<PathState> itemStates;   ///< of their files, at the preview
    std::vector<PathState> expectations; ///< of all else that the preview relied on

    CAIRN_FIELDS(paths, homes, bytes, items, itemStates, expectations)
};

/// The work of one task.
struct Share {
    std::vector<WorkUnit> units;

    std::uint64_t bytes() const;

    CAIRN_FIELDS(units)
};

/// What is needed to list a job.
struct JobHeading {
    std::string operation;
    std::vector<Path> paths; ///< where those of its request led at the preview, in their order
    Timestamp submitted = 0;
    std::vector<std::uint64_t> taskBytes;
    std::vector<std::string> slurmIds;
    bool isCancelled = false;
    bool hasLeftSlurm = false; ///< Slurm has been seen to have none of its tasks any more
    std::string summary;       ///< kept once it has ended, so that a listing need not read its results

    CAIRN_FIELDS(operation, paths, submitted, taskBytes, slurmIds, isCancelled, hasLeftSlurm, summary)
};

/// What every task needs.
struct JobOrder {
    JobWork work;
    std::string operationId; ///< in the journals
    Preview preview;

    CAIRN_FIELDS(work, operationId, preview)
};

struct TaskStatus {
    enum class State {
        Waiting,
        Running, ///< or killed
        Stopped, ///< by a signal, after which Slurm may start it again
        Done,
        Failed,
    };

    State state = State::Waiting;
    std::uint64_t bytesDone = 0;
    std::vector<Error> errors;

    CAIRN_FIELDS(state, bytesDone, errors)
};

/// Of all its attempts together.
struct TaskResult {
    Outcome outcome;
    std::vector<Validation> validations;

    CAIRN_FIELDS(outcome, validations)
};

struct WholeJob {
    JobHeading heading;
    JobOrder order;
    std::vector<Share> shares;
    JobDraft draft;
};

/// At most `tasks` shares of about the same bytes, none of them empty. The units of each keep their order.
std::vector<Share> balanced(std::vector<WorkUnit> units, std::size_t tasks);

} // namespace cairn
