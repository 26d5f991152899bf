// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/users.h"
#include "catalog/contents/sameness.h"
#include "operations/compress/transcoding.h"
#include "operations/remove/disposal.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

/// Says which run and checkpoint a file is of.
class Holders {
public:
    struct Holder {
        const Run* run = nullptr;
        const Checkpoint* checkpoint = nullptr;
    };

    explicit Holders(const std::vector<Run>& runs)
    {
        for (const Run& run : runs) {
            for (const Checkpoint& checkpoint : run.checkpoints) {
                for (const TreeEntry& file : checkpoint.files)
                    m_byFile[behind(run.mounts, file.path)] = {&run, &checkpoint};
            }
        }
    }

    /// Of nulls for a file outside any checkpoint.
    Holder of(const Path& file) const { return m_byFile.contains(file) ? m_byFile.at(file) : Holder(); }

private:
    std::map<Path, Holder> m_byFile;
};

/// Sharing blocks changes nothing that anyone can see, so protections do not bear on it, and it needs no journal.
Result<Plan> planSharing(const Duplicates& duplicates, const Holders& holders, const PlanContext& context)
{
    FileSystem& fs = context.fs;
    Plan plan{Operation::Reflink};
    plan.permanent = true;
    std::vector<std::pair<Path, Path>> pairs;
    for (const DuplicateGroup& group : duplicates.groups) {
        const Path& original = group.paths[0];
        if (const Result<> shares = fs.requireSharing(original); !shares)
            return fail(ErrorKind::Refused, original, "{}; the copies can only be removed", shares.error().cause);
        plan.keep.push_back({original, group.bytes, {{Why::Other, "the others will use its blocks"}}});
        for (const Path& copy : std::span(group.paths).subspan(1)) {
            const FileInfo info = CAIRN_TRY(fs.stat(copy));
            const Run* run = holders.of(copy).run;
            auto obstacle = run ? context.scope.against(*run)
                                : context.scope.against(
                                      Run{.path = copy, .modified = info.modified, .user = userNamed(info.owner)});
            for (const auto& other : {context.scope.against(copy), context.unsettled(info.modified)})
                obstacle = obstacle ? obstacle : other;
            if (obstacle) {
                plan.skipped.push_back({copy, group.bytes, {*obstacle}});
                continue;
            }
            plan.items.push_back({copy, group.bytes, {{Why::Copy, "the same as " + original.native()}}});
            plan.freedBytes += info.allocated;
            pairs.emplace_back(original, copy);
        }
    }
    if (pairs.empty())
        return plan;
    plan.note(NoticeCode::SharesBlocks,
              "Every file stays, with its contents and times, and writing to one leaves the others as they are. The "
              "disk gains the space, though du and some quotas still count each file in full.");
    plan.transfer = [pairs](FileSystem& disk, Task& task) -> Result<> {
        for (const auto& [original, copy] : pairs) {
            task.describe("Sharing the blocks of " + nameOf(copy));
            CAIRN_TRY(task.check());
            CAIRN_TRY(disk.shareBlocks(original, copy));
        }
        return {};
    };
    return plan;
}

/// Picks the checkpoints that go because another, which stays, has all that they have.
class CopyRemover {
public:
    CopyRemover(const Holders& holders, const PlanContext& context)
        : m_holders(holders)
        , m_context(context)
    {
    }

    Result<Plan> plan(const Duplicates& duplicates, const std::vector<Run>& runs, bool permanent)
    {
        m_plan.permanent = permanent;
        for (const DuplicateGroup& group : duplicates.groups)
            CAIRN_TRY(addGroup(group));

        std::vector<RunJudgement> judged;
        for (const Run& run : runs) {
            RunJudgement own{&run};
            for (const Checkpoint& checkpoint : run.checkpoints) {
                const auto keeper = m_keepers.find(&checkpoint);
                if (keeper == m_keepers.end())
                    own.checkpoints.push_back({&checkpoint});
                else
                    own.checkpoints.push_back(
                        {&checkpoint, {{Why::Other, "the same as " + keeper->second->path.native()}}, true});
            }
            if (std::ranges::any_of(own.checkpoints, &Judgement::goes))
                judged.push_back(std::move(own));
        }
        CAIRN_TRY(addRemovals(judged, m_context, m_plan));

        m_plan.keep.clear();
        for (const auto& [path, keeper] : m_staying) {
            m_plan.keep.push_back(itemFor(*keeper, {{Why::Copy, "it stays for its copies"}}));
            if (!m_plan.changes.empty()) // all changes are checked before any begins
                CAIRN_TRY(expect(m_context.fs, m_plan.changes[0], *keeper));
        }
        return std::move(m_plan);
    }

private:
    Result<std::vector<Reason>> reasonsToKeep(const Holders::Holder& holder)
    {
        const Run& run = *holder.run;
        for (const auto& reason : {m_context.scope.against(run), m_context.scope.against(*holder.checkpoint)}) {
            if (reason)
                return std::vector{*reason};
        }
        if (const std::vector<Error> holds = m_context.holdsOn(run); !holds.empty() || run.stateProblem)
            return std::vector{
                Reason{Why::Held, run.stateProblem ? run.stateProblem->cause : describeHolds(run, holds)}};
        if (!run.mounts.empty() || !run.via.path.empty())
            return std::vector{Reason{Why::Other, "its run lies behind a link"}};
        if (!m_protections.contains(&run)) {
            m_protections[&run] = CAIRN_TRY(protectionsOf(run, m_context));
            protectBases(run, [](const Checkpoint&) { return true; }, m_protections[&run]);
        }
        return m_protections[&run][holder.checkpoint->path];
    }

    Result<> addGroup(const DuplicateGroup& group)
    {
        struct Member {
            const Checkpoint* checkpoint;
            std::vector<Reason> reasons;
        };
        std::vector<Member> members;
        for (const Path& file : group.paths) {
            const Holders::Holder holder = m_holders.of(file);
            if (!holder.checkpoint) {
                skip(m_plan, file, group.bytes, "it is not a checkpoint of a run");
            } else if (!m_keepers.contains(holder.checkpoint)) {
                std::vector<Reason> reasons = CAIRN_TRY(reasonsToKeep(holder));
                members.push_back({holder.checkpoint, std::move(reasons)});
            }
        }
        const auto stays = [&](const Member& member) {
            return !member.reasons.empty() || m_staying.contains(member.checkpoint->path);
        };
        std::ranges::stable_partition(members, stays);

        for (std::size_t i = 0; i < members.size(); ++i) {
            const Checkpoint& copy = *members[i].checkpoint;
            for (std::size_t other = 0; other < i && !stays(members[i]) && !m_keepers.contains(&copy); ++other)
                tryKeeper(*members[other].checkpoint, copy);
            const bool isExplained = m_keepers.contains(&copy) || i == 0 || m_staying.contains(copy.path);
            if (!isExplained && m_passedOver.insert(&copy).second) {
                const std::vector<Reason> partly{{Why::Other, "only a part of it is there twice"}};
                m_plan.skipped.push_back(itemFor(copy, members[i].reasons.empty() ? partly : members[i].reasons));
            }
        }
        return {};
    }

    /// A save that its trainer will soon delete can stand in for nothing.
    void tryKeeper(const Checkpoint& keeper, const Checkpoint& copy)
    {
        const bool mayGo = m_keepers.contains(&keeper) || keeper.isRolling || m_context.unsettled(keeper.modified);
        if (&keeper == &copy || mayGo || !keeper.linkTarget.empty()
            || !holdsEveryFileOf(m_context.fs, keeper, copy, m_context.task))
            return;
        m_keepers[&copy] = &keeper;
        m_staying[keeper.path] = &keeper;
    }

    const Holders& m_holders;
    const PlanContext& m_context;
    Plan m_plan{Operation::Prune};
    std::map<const Run*, KeepReasons> m_protections;
    std::map<const Checkpoint*, const Checkpoint*> m_keepers; ///< of those that go
    std::map<Path, const Checkpoint*> m_staying;
    std::set<const Checkpoint*> m_passedOver;
};

} // namespace

Result<Plan> planDeduplicate(const Duplicates& duplicates, const std::vector<Run>& runs,
                             const DeduplicateRequest& request, const PlanContext& context)
{
    const Holders holders(runs);
    return request.removes ? CopyRemover(holders, context).plan(duplicates, runs, request.permanent)
                           : planSharing(duplicates, holders, context);
}

} // namespace cairn
