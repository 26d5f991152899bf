// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/requests.h"
#include "operations/planners.h"
#include "service/selecting.h"

namespace cairn {

struct PlanLimits {
    std::optional<std::uint64_t> validatedBytes; ///< see PlanRequest
    std::optional<std::set<Path>> runs;          ///< the others are out of scope, but still protect what they refer to
};

/// Plans one change, and touches nothing.
Result<Plan> makePlan(Workspace& workspace, const Change& change, const PlanSettings& settings, Task& task,
                      const PlanLimits& limits = {});

/// Finds what a request is aimed at, has its operation plan for that, and adds what is true of every plan.
class Planner {
public:
    Planner(Workspace& workspace, const PlanSettings& settings, Task& task);

    /// From now on it reads at most so many bytes to validate, and takes the rest to be sound unless it knows better.
    void validateAtMost(std::uint64_t bytes);
    /// Unlike that, it passes on what fails, and counts all that an unlimited plan would have read.
    void keepWithin(const PlanLimits& limits);
    std::uint64_t uncheckedBytes() const;

    // In changing.cpp.

    Result<Plan> plan(const RemoveRequest& request);
    Result<Plan> plan(const RepairRequest& request);
    Result<Plan> plan(const PromoteRequest& request);
    Result<Plan> plan(const KeepRequest& request);
    Result<Plan> plan(const CompressRequest& request);
    Result<Plan> plan(const RestoreRequest& request);
    Result<Plan> plan(const DropOrphansRequest& request);
    Result<Plan> plan(const StripRequest& request);
    Result<Plan> plan(const PinRequest& request);
    Result<Plan> plan(const NoteRequest& request);
    Result<Plan> plan(const MarkRequest& request);
    Result<Plan> plan(const RankRequest& request);
    Result<Plan> plan(const UndoRequest& request);

    Result<Plan> plan(const PutBackRequest& request);

    // In freeing.cpp.
    Result<Plan> plan(const PruneRequest& request);
    Result<Plan> plan(const EmptyTrashRequest& request);
    Result<Plan> plan(const ArchiveRequest& request);
    Result<Plan> plan(RecallRequest request);
    Result<Plan> plan(const DeduplicateRequest& request);

    // In deriving.cpp. A checkpoint here may also be one file of a checkpoint folder.
    Result<Plan> plan(ExportRequest request);
    Result<Plan> plan(AverageRequest request);
    Result<Plan> plan(const IncrementRequest& request);
    Result<Plan> plan(const StandAloneRequest& request);
    Result<Plan> plan(RegisterRequest request);
    Result<Plan> plan(const PublishRequest& request);
    Result<Plan> plan(const EvaluateRequest& request);

private:
    using ForSelections = std::function<Result<Plan>(const std::vector<Selection>&, const PlanContext&)>;

    enum class Excluded { MustExist, MayBeGone };

    /// Makes the plan keep to a scope. A misspelt exclusion must not go unnoticed, and so is an error by default.
    Result<> narrowTo(Scope scope, Excluded excluded = Excluded::MustExist);
    /// Takes out the runs that the scope leaves out, and returns their lines.
    std::vector<PlanItem> takeOutOfScope(std::vector<Run>& runs) const;
    Result<std::vector<Run>> runsToPrune(const Path& folder, bool takesNested, std::vector<PlanItem>& barred);
    Result<std::map<Path, Reason>> ownersOutOfScope(const std::vector<Path>& owners, const std::vector<Path>& folders,
                                                    const Scope& scope);
    /// Tells the context of all that may refer to the checkpoints of the selections, which `given` were made from.
    void addLinks(const std::vector<Selection>& selections, const std::vector<Path>& given);
    /// Plans for the selections that a change may reach, and lists the others as passed over.
    Result<Plan> planFor(std::vector<Selection> selections, const std::vector<Path>& given,
                         const ForSelections& operation);
    Result<Plan> planForPaths(const std::vector<Path>& paths, const ForSelections& operation);
    /// `given` are the paths that the plan was aimed at.
    Result<Plan> complete(Result<Plan> plan, const std::vector<const Run*>& runs, const std::vector<Path>& given) const;

    Workspace& m_workspace;
    FileSystem& m_fs;
    const Locator& m_locator;
    Task& m_task;
    PlanContext m_context;
    LazyCalculator m_calculator;
    std::optional<std::set<Path>> m_onlyRuns;
    std::map<Path, std::uint64_t> m_unchecked;
};

/// The line of a plan for a run that the change may not reach.
PlanItem itemBehindLink(const Run& run, const Path& link);
/// Takes out the runs that a change aimed at `aim` may not reach, and returns their lines.
std::vector<PlanItem> takeBarred(std::vector<Run>& runs, const Path& aim);
/// A path that need not exist yet, with the links resolved in as much of it as does.
Result<Path> futurePath(FileSystem& fs, const Path& given);

} // namespace cairn
