// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/protection.h"
#include "catalog/ranking.h"
#include "codec/gzipwriter.h"

namespace cairn {

// Each of these reads the disk and changes nothing. The runs come from a deep scan.

/// Whatever any rule wants is kept. With no `keep` rule, every sound checkpoint is.
struct RetentionRules {
    std::optional<std::size_t> keepLast;
    std::optional<std::size_t> keepBest;
    std::optional<std::int64_t> keepEvery; ///< steps
    MetricChoice metric;
    bool leftovers = false; ///< also remove the debris of crashes
    bool damaged = false;   ///< also remove checkpoints that are found to be damaged
    bool permanent = false;
    bool nestedRuns = true; ///< whether a folder that is a run itself also stands for the runs inside it

    bool thinsOut() const { return keepLast || keepBest || keepEvery; }
};

Result<> checkRules(const RetentionRules& rules);
Result<Plan> planPrune(const std::vector<Run>& runs, const RetentionRules& rules, const PlanContext& context);

/// `force` allows weights that are not finite.
Result<Plan> planPromote(const Run& run, const Checkpoint& source, bool force, const PlanContext& context);

/// The part of a run that a request names.
struct Selection {
    Run run;
    std::vector<Path> paths; ///< files and folders; the run's own path for all of it
    bool isLoose = false;    ///< no real run, but a stand-in for a file or folder outside any

    std::vector<Link> outsideLinks; ///< those that the scan met outside any run

    bool includes(const Path& file) const;
};

struct CompressOptions {
    int level = defaultGzipLevel;
    bool force = false; ///< include protected checkpoints
};

Result<Plan> planCompress(const std::vector<Selection>& selections, const CompressOptions& options,
                          const PlanContext& context);
Result<Plan> planRestore(const std::vector<Selection>& selections, const PlanContext& context);

Result<Plan> planPin(FileSystem& fs, const Run& run, const std::vector<Path>& checkpoints, bool pinned);

/// Takes back the latest change among `runs`, in every run that it touched.
Result<Plan> planUndo(FileSystem& fs, const Path& folder, const std::vector<Path>& runs, Task& task);

/// Its items are the contents of the trash.
Result<Plan> planEmptyTrash(FileSystem& fs, const std::vector<Path>& runs);

} // namespace cairn
