// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"
#include "api/values/usage.h"
#include "operations/context.h"

namespace cairn {

// Each of these reads the disk and changes nothing. The service has found the runs, by a deep scan, and has made the
// request's paths real. api/changes.h says what each request means.

// remove/
/// `folders` are what the user named, and what a budget is for.
Result<Plan> planPrune(const std::vector<Path>& folders, const std::vector<Run>& runs, const RetentionRules& rules,
                       const PlanContext& context);
Result<Plan> planRemove(const std::vector<Selection>& selections, const RemoveRequest& request,
                        const PlanContext& context);

// archive/

Result<Plan> planArchive(const std::vector<Selection>& selections, const ArchiveRequest& request,
                         const PlanContext& context);
/// `known` are the runs that the request's paths lead to, with the places that those name. Those of `unknown` lead to
/// no run, and are looked for in the archive.
Result<Plan> planRecall(const std::vector<Selection>& known, const std::vector<Path>& unknown,
                        const RecallRequest& request, const PlanContext& context);

// disk/

/// `runs` are all those in the request's folder, whether in scope or not.
Result<Plan> planDeduplicate(const Duplicates& duplicates, const std::vector<Run>& runs,
                             const DeduplicateRequest& request, const PlanContext& context);

// promote/
Result<Plan> planPromote(const Run& run, const Checkpoint& source, const PromoteRequest& request,
                         const PlanContext& context);
Result<Plan> planKeep(const Run& run, const std::vector<Path>& checkpoints, const PlanContext& context);

// compress/
Result<Plan> planCompress(const std::vector<Selection>& selections, const CompressRequest& request,
                          const PlanContext& context);
Result<Plan> planRestore(const std::vector<Selection>& selections, const PlanContext& context);
Result<Plan> planDropOrphans(const std::vector<Selection>& selections, const PlanContext& context);

// derive/
Result<Plan> planStrip(const std::vector<Selection>& selections, const StripRequest& request,
                       const PlanContext& context);
Result<Plan> planExport(const Origin& origin, const ExportRequest& request, const PlanContext& context);
/// What `best` or `last` picks.
Result<std::vector<Origin>> pickForAverage(const std::shared_ptr<const Run>& run, const AverageRequest& request,
                                           const PlanContext& context);
Result<Plan> planAverage(std::vector<Origin> origins, const AverageRequest& request, const PlanContext& context);
Result<Plan> planIncrements(const std::vector<Selection>& selections, const IncrementRequest& request,
                            const PlanContext& context);
Result<Plan> planStandAlone(const std::vector<Selection>& selections, bool permanent, const PlanContext& context);

// evaluate/
Result<Plan> planEvaluate(const std::vector<Selection>& selections, const EvaluateRequest& request,
                          const PlanContext& context);

/// Tells a plan to prune that the run has scores of the user's own which it does not go by.
void noteUnrankedEvaluations(FileSystem& fs, const Run& run, Plan& plan);

// annotate/
/// It has a note if the pin cannot stop a live trainer from deleting the checkpoint.
Result<Plan> planPin(const Run& run, const std::vector<Path>& checkpoints, bool pinned, const PlanContext& context);
Result<Plan> planNote(FileSystem& fs, const Run& run, const Path& checkpoint, const std::string& text);
Result<Plan> planRank(FileSystem& fs, const Run& run, const MetricChoice& choice);
Result<Plan> planMark(FileSystem& fs, const Run& run, const std::vector<Path>& checkpoints,
                      std::optional<bool> areSaves);

// recover/. Here `runs` are the folders that have state.
Result<Plan> planUndo(FileSystem& fs, const Path& folder, const std::vector<Path>& runs, Task& task);
/// The trash of the folders in `spared` is only listed, as passed over.
Result<Plan> planEmptyTrash(FileSystem& fs, const std::vector<Path>& runs, std::optional<std::uint64_t> limit,
                            const std::map<Path, Reason>& spared, const ScopeFilter& scope, const Task& task);
Result<Plan> planPutBack(FileSystem& fs, const std::vector<Path>& runs, const std::vector<Path>& paths, Task& task);
Result<Plan> planRepair(const Path& folder, const std::vector<Run>& runs, bool permanent, const PlanContext& context);

// registry/
/// `existing` is the model's run, if it has one.
Result<Plan> planRegister(const Origin& origin, const Run* existing, const RegisterRequest& request,
                          const PlanContext& context);
Result<Plan> planPublish(const Origin& origin, const PublishRequest& request, const PlanContext& context);
/// Runs the command of a plan to publish, and explains how it failed.
Result<> upload(const std::vector<std::string>& command, Task& task);

} // namespace cairn
