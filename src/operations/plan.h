// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/preview.h"
#include "journal/step.h"
#include "journal/treestate.h"

namespace cairn {

struct EvaluationBatch;

/// What a watch notes about a run before it removes anything.
struct Memo {
    Path file;
    std::string text;
};

/// An operation that several processes carry out, each in runs of its own.
struct JointOperation {
    std::string id;
    std::vector<Path> homes; ///< sorted
};

/// What the id of an operation ends in, if it was applied under the id of this plan.
inline std::string markOf(const PlanId& plan)
{
    return plan.substr(0, 8);
}

/// A preview, and the steps that carry it out. Making one changes nothing. A planner leaves the preview's words, its
/// id and the actions of its items to describePlan(), unless it gives an item an action of its own.
struct Plan : Preview {
    explicit Plan(Operation what = Operation::Prune) { operation = what; }

    std::vector<RunChange> changes;
    std::int64_t settleSeconds = 0; ///< checked again by the disk's own clock when it is applied
    std::uint64_t writtenBytes = 0; ///< for new files that replace nothing; about
    std::vector<Mount> mounts;      ///< items go by the paths in their runs, and steps by those behind these
    std::vector<Path> strays;       ///< folders that a trainer reads strictly, whose `.cairn/` is moved out afterwards
    std::vector<Memo> memos;
    std::shared_ptr<const EvaluationBatch> evaluations;
    /// If set, it has the last word once the runs are locked.
    std::function<Result<>(Task&)> recheck;

    /// If set, it runs once the runs are locked, and no step is taken unless it succeeds and they are still unchanged.
    std::function<Result<>(FileSystem&, Task&)> transfer;
    /// If there are any, they are applied in turn in place of `changes`. One that fails does not hold up the others.
    std::vector<Plan> parts;

    /// The homes of each run that it was made for.
    std::map<Path, std::vector<Path>> homesOfRuns;
    /// If set, it is a share of a larger operation, and is journalled as that.
    std::shared_ptr<const JointOperation> joint;

    /// Its own changes, or those of its parts.
    std::vector<const RunChange*> allChanges() const;
    bool isEmpty() const { return changes.empty() && parts.empty() && !evaluations && !transfer; }
    /// Whether each item is rewritten under its own name.
    bool rewritesInPlace() const
    {
        return operation == Operation::Strip || operation == Operation::Increment || operation == Operation::StandAlone;
    }
    /// Whether it takes something away, and so could be permanent.
    bool removes() const;
    /// Joins it to any other change in the same home, so that one lock and one journal entry serve both.
    void add(RunChange change);
    void note(NoticeCode code, std::string text) { notes.push_back({code, std::move(text)}); }
};

/// Makes the change depend on `path` staying as it is now, be that present or absent.
Result<> expect(FileSystem& fs, RunChange& change, const Path& path);
/// Makes the change depend on the checkpoint staying as it was when it was scanned.
Result<> expect(FileSystem& fs, RunChange& change, const Checkpoint& checkpoint);

/// Makes the change depend on the run's pins, promotion and ranking.
Result<> expectState(FileSystem& fs, RunChange& change, const Run& run);

} // namespace cairn
