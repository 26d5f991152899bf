// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/answers.h"

#include "base/installation.h"
#include "base/text.h"
#include "journal/entry.h"
#include "journal/treestate.h"
#include "operations/purposes.h"
#include "service/planner.h"
#include "service/recovery.h"

#include "engine/loader.h"
#include <algorithm>
#include <map>

namespace cairn {
namespace {

Result<> noteStates(FileSystem& fs, const std::vector<Path>& paths, std::vector<PathState>& states)
{
    for (const Path& path : paths) {
        std::string state = CAIRN_TRY(stateOf(fs, path));
        states.push_back({path, std::move(state)});
    }
    return {};
}

Result<> addItem(FileSystem& fs, const PlanItem& item, WorkUnit& unit)
{
    unit.items.push_back(item);
    unit.bytes += item.bytes;
    return noteStates(fs, item.parts.empty() ? std::vector{item.path} : item.parts, unit.itemStates);
}

/// Groups the runs that share a home, directly or through others.
class HomeGroups {
public:
    explicit HomeGroups(const Plan& plan)
        : m_plan(plan)
    {
        for (const auto& [run, homes] : plan.homesOfRuns) {
            for (const Path& home : homes) {
                const Path joined = ofHome(home);
                const Path leader = ofHome(homes[0]);
                if (joined != leader)
                    m_leaders[joined] = leader;
            }
        }
    }

    /// A group goes by one of its homes.
    Path ofHome(Path home) const
    {
        while (m_leaders.contains(home))
            home = m_leaders.at(home);
        return home;
    }

    /// That of the nearest run around it. Empty if there is none.
    Path around(Path path) const
    {
        while (path.has_relative_path() && !m_plan.homesOfRuns.contains(path))
            path = path.parent_path();
        const auto run = m_plan.homesOfRuns.find(path);
        return run == m_plan.homesOfRuns.end() ? Path() : ofHome(run->second[0]);
    }

private:
    const Plan& m_plan;
    std::map<Path, Path> m_leaders;
};

/// What a budget or a number of runs leaves of one run depends on all the others.
bool weighsRunsTogether(const Change& change)
{
    const auto* prune = std::get_if<PruneRequest>(&change);
    return prune && (prune->rules.hasBudget() || prune->rules.keepRuns);
}

Result<std::vector<WorkUnit>> unitsByRun(FileSystem& fs, const Plan& plan, bool isIndivisible)
{
    const HomeGroups groups(plan);
    const auto isInNoRun = [&](const PlanItem& item) { return groups.around(item.path).empty(); };
    const bool isOneUnit = isIndivisible || std::ranges::any_of(plan.items, isInNoRun);

    std::map<Path, WorkUnit> units;
    for (const PlanItem& item : plan.items)
        CAIRN_TRY(addItem(fs, item, units[isOneUnit ? Path() : groups.around(item.path)]));
    for (const RunChange* change : plan.allChanges()) {
        WorkUnit& unit = units[isOneUnit ? Path() : groups.ofHome(change->run)];
        unit.homes.push_back(change->run);
        for (const auto& [path, state] : change->expectations)
            unit.expectations.push_back({path, state});
    }
    for (const auto& [run, homes] : plan.homesOfRuns) {
        if (const auto unit = units.find(groups.ofHome(homes[0])); unit != units.end())
            unit->second.paths.push_back(run);
    }

    std::vector<WorkUnit> list;
    for (auto& [group, unit] : units) {
        if (!unit.items.empty())
            list.push_back(std::move(unit));
    }
    return list;
}

Result<std::vector<WorkUnit>> unitsByItem(FileSystem& fs, const Plan& plan)
{
    std::vector<WorkUnit> units;
    for (const PlanItem& item : plan.items)
        CAIRN_TRY(addItem(fs, item, units.emplace_back(WorkUnit{.paths = {item.path}})));
    return units;
}

Result<std::string> jointIdFor(FileSystem& fs, const std::vector<Path>& homes)
{
    std::string newest;
    for (const Path& home : homes) {
        const std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, journalConventions(), home));
        newest = journal.empty() ? newest : std::max(newest, journal.back().id);
    }
    return newOperationId(newest);
}

/// The tasks run this same program.
Result<> checkForTasks(const Compute& compute)
{
    CAIRN_TRY(checkCompute(compute));
    const bool needsLibtorch = compute.namesGpu() || compute.engine == EngineChoice::Libtorch;
    if (needsLibtorch && isUploadedAgent())
        CAIRN_TRY(loadLibtorch());
    return {};
}

class Drafter {
public:
    Drafter(Workspace& workspace, WholeJob& job, Task& task)
        : m_workspace(workspace)
        , m_job(job)
        , m_task(task)
    {
    }

    Result<std::vector<WorkUnit>> operator()(const ValidateRequest& request) const
    {
        CAIRN_TRY(checkForTasks(computeOf(request)));
        aimAt(request.paths);
        m_job.heading.operation = ValidateRequest::tag;
        const auto checkpoints = CAIRN_TRY(checkpointsToValidate(m_workspace, request, m_task));
        if (!checkpoints) {
            m_job.draft.summary = "Validates them, with their archived copies.";
            return std::vector<WorkUnit>(1);
        }
        std::vector<WorkUnit> units;
        std::uint64_t bytes = 0;
        for (const Checkpoint& checkpoint : *checkpoints) {
            WorkUnit& unit = units.emplace_back(WorkUnit{.paths = {checkpoint.path}, .bytes = checkpoint.bytes});
            CAIRN_TRY(noteStates(m_workspace.fs, checkpoint.roots(), unit.itemStates));
            bytes += checkpoint.bytes;
        }
        m_job.draft.summary =
            fmt::format("Validates {} ({}).", countOf(units.size(), "checkpoint"), formatBytes(bytes));
        return units;
    }

    Result<std::vector<WorkUnit>> operator()(const PlanRequest& request) const
    {
        if (!canBeSubmitted(request.change))
            return fail(ErrorKind::Usage, {}, "a job can only validate, evaluate, compress, strip, prune or archive");
        if (!request.dryRun)
            CAIRN_TRY(recoverBefore(m_workspace, request.change, m_task));
        CAIRN_TRY(checkForTasks(computeOf(request.settings)));
        const PlanSettings here = computedOn({.device = "cpu"}, request.settings); // a login node has no GPU
        const PlanLimits limits{request.validatesAtMost.value_or(lightReading)};
        const Plan plan = CAIRN_TRY(makePlan(m_workspace, request.change, here, m_task, limits));
        std::visit([this](const auto& change) { aimAs(change); }, request.change);
        m_job.heading.operation = nameOf(plan.operation);
        m_job.draft.preview = m_job.order.preview = static_cast<const Preview&>(plan);
        m_job.draft.summary = plan.summary;
        m_job.order.operationId = CAIRN_TRY(jointIdFor(m_workspace.fs, plan.homes));
        if (plan.refusal)
            return std::vector<WorkUnit>();
        if (plan.operation == Operation::Evaluate)
            return unitsByItem(m_workspace.fs, plan);
        return unitsByRun(m_workspace.fs, plan, weighsRunsTogether(request.change));
    }

private:
    void aimAt(const std::vector<Path>& paths) const
    {
        for (const Path& path : paths)
            m_job.heading.paths.push_back(m_workspace.locator.real(path).value_or(m_workspace.locator.place(path)));
    }

    template <typename R>
    void aimAs(const R& request) const
    {
        if constexpr (std::same_as<R, PruneRequest>) {
            aimAt({request.folder});
            aimAt(request.more);
        } else if constexpr (requires { request.paths; }) {
            aimAt(request.paths);
        }
    }

    Workspace& m_workspace;
    WholeJob& m_job;
    Task& m_task;
};

} // namespace

Result<JobDraft> answer(Workspace& workspace, const DraftRequest& request, Task& task)
{
    if (request.tasks < 1 || request.tasks > mostTasks)
        return fail(ErrorKind::Usage, {}, "a job can have from 1 to {} tasks", mostTasks);
    if (workspace.jobsFolder.empty())
        return fail(ErrorKind::Refused, {}, "there is no home folder to keep a job in; set CAIRN_JOBS_DIR");
    WholeJob job{.order = {.work = request.work}};
    job.shares = balanced(CAIRN_TRY(std::visit(Drafter(workspace, job, task), request.work)), request.tasks);

    JobDraft& draft = job.draft;
    draft.job = workspace.jobsFolder / newOperationId({});
    draft.tasks = job.shares.size();
    for (const Share& share : job.shares) {
        job.heading.taskBytes.push_back(share.bytes());
        draft.bytes += share.bytes();
    }
    if (draft.tasks == 0)
        return draft;
    draft.options = {"--job-name=cairn-" + job.heading.operation, fmt::format("--array=0-{}", draft.tasks - 1),
                     "--cpus-per-task=2", "--output=task-%a.log", "--open-mode=append"};
    const Path cairnctl = CAIRN_TRY(installedCairnctl());
    draft.commands =
        fmt::format("cd {} || exit\nexec {} task \\\n    {} \"$SLURM_ARRAY_TASK_ID\"\n",
                    shellWord(absolutePath(".").native()), shellWord(cairnctl.native()), shellWord(draft.job.native()));
    JobDraft reply = draft;
    const auto* plan = std::get_if<PlanRequest>(&request.work);
    if (!plan || !plan->dryRun)
        workspace.drafts.add(std::move(job));
    return reply;
}

} // namespace cairn
