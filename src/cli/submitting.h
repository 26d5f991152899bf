// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"
#include "cli/commands.h"

#include <optional>

namespace cairn::cli {

/// As far as the flags took a verb with --slurm.
struct Submission {
    JobDraft draft;
    std::string script;
    std::optional<BatchJob> job;     ///< if it was submitted
    std::optional<JobReport> report; ///< if it was waited for

    /// The members that it adds to the verb's JSON.
    Json fields() const;
};

/// It prints nothing on standard output.
Result<Submission> submit(const Context& context, JobWork work);

/// Prints one that was not waited for. `json` has the verb's own members.
Result<int> announce(const Context& context, const Submission& submission, Json json);

} // namespace cairn::cli
