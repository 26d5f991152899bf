// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/protection.h"
#include "actions/rules.h"
#include "codec/gzipwriter.h"

namespace cairn {

// Each of these reads the disk and changes nothing. The runs come from a deep scan.

/// `folder` is what the user named, and what a budget is for.
Result<Plan> planPrune(const Path& folder, const std::vector<Run>& runs, const RetentionRules& rules,
                       const PlanContext& context);

struct PromoteOptions {
    bool force = false;     ///< allow weights that are not finite
    bool permanent = false; ///< delete the previous best
    std::string note;
    bool givesUpOnlyCopy = false; ///< lets a permanent promotion delete a previous best that exists nowhere else
};

Result<Plan> planPromote(const Run& run, const Checkpoint& source, const PromoteOptions& options,
                         const PlanContext& context);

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

struct RemoveOptions {
    std::set<Why> overrides;
    bool permanent = false;
};

/// Removes the very checkpoints that the selections name. The plan is refused unless each protection is overridden.
Result<Plan> planRemove(const std::vector<Selection>& selections, const RemoveOptions& options,
                        const PlanContext& context);

/// Gives a backup its checkpoint's name again if it is the only good copy, drops records of files that are gone, and
/// moves pins to checkpoints that have moved.
Result<Plan> planRepair(const Path& folder, const std::vector<Run>& runs, bool permanent, const PlanContext& context);

struct CompressOptions {
    int level = defaultGzipLevel;
    bool force = false; ///< include protected checkpoints
    Compression compression = Compression::Gzip;
    bool compares = false; ///< also estimate the other ways, which takes longer
};

Result<Plan> planCompress(const std::vector<Selection>& selections, const CompressOptions& options,
                          const PlanContext& context);
/// Drops optimizer, scheduler and random state. `force` includes protected checkpoints.
Result<Plan> planStrip(const std::vector<Selection>& selections, bool force, bool permanent,
                       const PlanContext& context);
Result<Plan> planRestore(const std::vector<Selection>& selections, const PlanContext& context);
/// Deletes the selected packs whose references are gone. No other plan does.
Result<Plan> planDropOrphans(const std::vector<Selection>& selections, const PlanContext& context);

/// It has a note if the pin cannot stop a live trainer from deleting the checkpoint.
Result<Plan> planPin(const Run& run, const std::vector<Path>& checkpoints, bool pinned, const PlanContext& context);
/// Copies checkpoints into `cairn-kept/` in their run, where no trainer's rotation looks.
Result<Plan> planKeep(const Run& run, const std::vector<Path>& checkpoints, const PlanContext& context);
/// Empty text takes the note away.
Result<Plan> planNote(FileSystem& fs, const Run& run, const Path& checkpoint, const std::string& text);

/// Makes the run remember what to rank by. An empty choice leaves that to the trainer again.
Result<Plan> planRank(FileSystem& fs, const Run& run, const MetricChoice& choice);

/// Makes the run remember that the series of these checkpoints are saves, or are never to be pruned. With neither, the
/// evidence decides again.
Result<Plan> planMark(FileSystem& fs, const Run& run, const std::vector<Path>& checkpoints,
                      std::optional<bool> areSaves);

/// Takes back the latest change among `runs`, in every run that it touched.
Result<Plan> planUndo(FileSystem& fs, const Path& folder, const std::vector<Path>& runs, Task& task);

/// Its items are the contents of the trash. With a limit, only the oldest prunes go, until the rest is within it.
Result<Plan> planEmptyTrash(FileSystem& fs, const std::vector<Path>& runs, std::optional<std::uint64_t> limit,
                            const Task& task);

/// Brings back the items that `paths` name, by where they were or where they lie, with what they need in order to load.
Result<Plan> planPutBack(FileSystem& fs, const std::vector<Path>& runs, const std::vector<Path>& paths, Task& task);

} // namespace cairn
