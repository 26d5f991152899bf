// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/sbatch.h"
#include "base/task.h"

#include <set>

namespace cairn::slurm {

// The user's own sbatch, squeue and scancel.

/// Fails, saying what to do, on a machine that cannot submit.
Result<> require();
/// The script starts in its own folder. Returns the id of the job.
Result<std::string> submit(const Path& script, const SbatchOptions& options, const Task& task);
/// The ids of this user's jobs that have a task queued or running.
Result<std::set<std::string>> liveJobs(const Task& task);
Result<> cancel(const std::string& id, const Task& task);

} // namespace cairn::slurm
