// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/preview.h"
#include "catalog/state/evaluations.h"
#include "operations/evaluate/command.h"

namespace cairn {

struct EvaluationJob {
    Path run;
    Checkpoint checkpoint;
};

/// What a plan to evaluate has in place of steps. It changes no checkpoint, and so takes no lock and is not journalled.
struct EvaluationBatch {
    UserCommand command;
    std::vector<EvaluationJob> jobs;
    std::size_t limit = 1;
    std::optional<std::chrono::seconds> timeout;
    bool again = false;
};

/// Each result is recorded as it comes. It returns those that ended, in the order of the jobs; a stop leaves out the
/// rest.
std::vector<Evaluation> runBatch(FileSystem& fs, const EvaluationBatch& batch, Task& task);

} // namespace cairn
