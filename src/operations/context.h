// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/device.h"
#include "operations/plan.h"
#include "policy/protection.h"

namespace cairn {

/// What planning needs beyond the runs themselves.
struct PlanContext : Facts {
    FileSystem& fs;
    Task& task;
    Compute compute;
    /// Reads the history of a run.
    std::function<Result<RunData>(const Run&)> load;
};

/// The part of a run that a request names.
struct Selection {
    Run run;
    std::vector<Path> paths; ///< files and folders; the run's own path for all of it
    bool isLoose = false;    ///< no real run, but a stand-in for a file or folder outside any

    std::vector<Link> outsideLinks; ///< those that the scan met outside any run
    Path barringLink;               ///< if set, a change may not reach the run, which lies behind this

    mutable std::set<Path> sortedPaths; ///< filled by the first includes()

    bool includes(const Path& file) const;
    Result<KeepReasons> protections(const PlanContext& context) const;
};

/// A checkpoint, and the run that it is in. That is a stand-in if `isLoose`.
struct Origin {
    std::shared_ptr<const Run> run;
    Checkpoint checkpoint;
    bool isLoose = false;
};

} // namespace cairn
