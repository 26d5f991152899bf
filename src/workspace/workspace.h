// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/deriving.h"
#include "actions/savings.h"
#include "analysis/inspect.h"
#include "analysis/layers.h"
#include "catalog/fingerprints.h"
#include "catalog/scanner.h"
#include "catalog/statistics.h"
#include "engine/device.h"

namespace cairn {

/// What every change takes beside its own options.
struct ChangeOptions {
    std::int64_t settleSeconds = defaultSettleSeconds;
    std::string device = "auto"; ///< for the validation that planning does
};

struct InspectOptions {
    bool statistics = false;
    bool sha256 = false;
    std::string device = "auto";
};

struct ValidateOptions {
    std::string device = "auto";
    std::vector<std::string> requiredKeys; ///< a checkpoint that lacks one is corrupt
};

/// The one way into the core, for the window and for cairnctl. Requests and results are plain values. Paths go in as
/// the user gave them, and come out absolute, and free of links other than the mounts of a run.
///
/// Every call may take long and touch the disk. Any number of threads may call at once, each with its own Task.
class Workspace {
public:
    /// With a `cacheFolder`, validations are remembered there.
    explicit Workspace(FileSystem& fs = realFileSystem(), const Path& cacheFolder = {});
    ~Workspace();

    // Looking, which changes nothing.

    Result<Path> realPath(const Path& path) const;
    /// As realPath(), but a file stands for the folder that it is in.
    Result<Path> realFolder(const Path& path) const;
    Result<ScanResult> scan(const Path& folder, Depth depth, Task& task, const RunReceiver& receiver = {}) const;
    /// The run that `path` is, or is part of, with its history.
    /// As scan(), but only the runs that the layouts in `file` find.
    Result<ScanResult> tryLayouts(const Path& file, const Path& folder, Depth depth, Task& task) const;
    Result<RunData> run(const Path& path, Depth depth, Task& task) const;
    Result<Inspection> inspect(const Path& path, const InspectOptions& options, Task& task) const;
    /// `observer` sees each result as it comes, so a stop loses none that were finished.
    Result<std::vector<Validation>> validate(const std::vector<Path>& paths, const ValidateOptions& options, Task& task,
                                             const std::function<void(const Validation&)>& observer = {}) const;
    Result<Comparison> compare(const Path& a, const Path& b, std::string_view device, Task& task) const;
    /// The earlier validations of a run's checkpoints that have not changed since.
    std::vector<Validation> rememberedValidations(const Run& run) const;
    /// Each tensor is a checkpoint's path and a name in it.
    Result<Distribution> distribution(const std::vector<std::pair<Path, std::string>>& tensors, std::string_view device,
                                      Task& task) const;
    Result<Drift> drift(const Path& path, std::string_view device, Task& task) const;
    /// Of every run beneath a folder. It opens each checkpoint, but reads only samples of their data.
    Result<Savings> savings(const Path& folder, Task& task) const;
    Result<Fingerprints> fingerprints(const Path& folder, Task& task) const;
    /// The best checkpoint of a run, or of all the runs in a folder. It is validated if there is an engine.
    Result<Pick> best(const Path& path, const MetricChoice& metric, Task& task) const;
    /// With `valid`, passes over damaged, incomplete and non-finite checkpoints.
    Result<Pick> latest(const Path& path, bool valid, std::string_view device, Task& task) const;
    /// The checkpoint saved at a step.
    Result<Pick> atStep(const Path& path, std::int64_t step, Task& task) const;
    Result<std::map<std::string, ModelStatistics>> statistics(const Path& folder, Task& task) const;
    /// One checkpoint of a run, with its pin and note.
    Result<Checkpoint> checkpoint(const Path& path, Task& task) const;
    /// Hands the original of a compressed file to `sink`, or a plain file as it is. It stops before any part of a pack
    /// that is damaged.
    Result<> stream(const Path& file, const std::function<Result<>(Bytes)>& sink, Task& task) const;
    Result<std::uint64_t> freeSpace(const Path& folder) const;
    /// Loads LibTorch.
    static Result<EngineInfo> engine();

    // Planning, which changes nothing either.

    Result<Plan> planPrune(const Path& folder, const RetentionRules& rules, const ChangeOptions& options,
                           Task& task) const;
    /// Checkpoints picked by hand, of any runs.
    Result<Plan> planRemove(const std::vector<Path>& checkpoints, const RemoveOptions& remove,
                            const ChangeOptions& options, Task& task) const;
    Result<Plan> planRepair(const Path& folder, bool permanent, const ChangeOptions& options, Task& task) const;
    Result<Plan> planPromote(const Path& checkpoint, const PromoteOptions& promote, const ChangeOptions& options,
                             Task& task) const;
    Result<Plan> planCompress(const std::vector<Path>& paths, const CompressOptions& compress,
                              const ChangeOptions& options, Task& task) const;
    Result<Plan> planStrip(const std::vector<Path>& paths, bool force, bool permanent, const ChangeOptions& options,
                           Task& task) const;
    /// For these two, a path may also be where the reference of an orphan was.
    Result<Plan> planRestore(const std::vector<Path>& paths, const ChangeOptions& options, Task& task) const;
    Result<Plan> planDropOrphans(const std::vector<Path>& paths, Task& task) const;
    /// The checkpoints of these two are of one run. One that is gone can still be unpinned.
    Result<Plan> planPin(const std::vector<Path>& checkpoints, bool pinned, const ChangeOptions& options,
                         Task& task) const;
    Result<Plan> planKeep(const std::vector<Path>& checkpoints, const ChangeOptions& options, Task& task) const;
    Result<Plan> planNote(const Path& checkpoint, const std::string& text, Task& task) const;
    Result<Plan> planMark(const std::vector<Path>& checkpoints, std::optional<bool> areSaves, Task& task) const;
    Result<Plan> planRank(const Path& path, const MetricChoice& choice, Task& task) const;
    // These three are aimed at `folder`, and also at `run` if one is given, which may lie behind a link.
    Result<Plan> planUndo(const Path& folder, Task& task, const Path& run = {}) const;
    Result<Plan> planEmptyTrash(const Path& folder, Task& task, std::optional<std::uint64_t> limit = {},
                                const Path& run = {}) const;
    /// `items` are paths from the listing of the trash.
    Result<Plan> planPutBack(const Path& folder, const std::vector<Path>& items, Task& task,
                             const Path& run = {}) const;

    // Planning new checkpoints from old ones. A checkpoint here may also be one file of a checkpoint folder.

    /// The names by which a ModelChoice can pick among a checkpoint's models.
    Result<std::vector<std::string>> models(const Path& checkpoint, Task& task) const;
    Result<Plan> planExport(const Path& checkpoint, ExportOptions how, const ChangeOptions& options, Task& task) const;
    /// With `best` or `last`, `paths` is one run.
    Result<Plan> planAverage(const std::vector<Path>& paths, AverageOptions how, const ChangeOptions& options,
                             Task& task) const;
    Result<Plan> planIncrements(const std::vector<Path>& paths, const IncrementOptions& how,
                                const ChangeOptions& options, Task& task) const;
    Result<Plan> planStandAlone(const std::vector<Path>& paths, bool permanent, const ChangeOptions& options,
                                Task& task) const;
    Result<Plan> planRegister(const Path& checkpoint, RegisterOptions how, const ChangeOptions& options,
                              Task& task) const;
    Result<Plan> planPublish(const Path& checkpoint, const PublishOptions& how, const ChangeOptions& options,
                             Task& task) const;

    // Changing.

    Outcome apply(const Plan& plan, Task& task) const;
    /// Writes the plan's memos.
    Result<> remember(const Plan& plan) const;
    /// Settles interrupted changes at or beneath `paths`, and moves state out of the folders that a trainer reads
    /// strictly. apply() does so too, but then may find its plan outdated.
    Result<> recover(const std::vector<Path>& paths, Task& task) const;

private:
    struct Private;
    std::unique_ptr<Private> m_private;
};

} // namespace cairn
