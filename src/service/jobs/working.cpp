// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/answers.h"

#include "batch/jobfolder.h"
#include "journal/treestate.h"
#include "operations/apply.h"
#include "operations/purposes.h"
#include "operations/recover/aftermath.h"
#include "service/planner.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

Result<> requireAsPreviewed(FileSystem& fs, const PathState& previewed)
{
    if (CAIRN_TRY(stateOf(fs, previewed.path)) != previewed.state)
        return fail(ErrorKind::Refused, previewed.path, "it has changed since the preview, so the job left it alone");
    return {};
}

Result<> requireAsPreviewed(FileSystem& fs, const std::vector<PathState>& previewed)
{
    for (const PathState& each : previewed)
        CAIRN_TRY(requireAsPreviewed(fs, each));
    return {};
}

void exclude(Change& change, const std::vector<Path>& paths)
{
    const auto narrow = [&](auto& request) {
        if constexpr (requires { request.scope; })
            std::ranges::copy(paths, std::back_inserter(request.scope.exclude));
    };
    std::visit(narrow, change);
}

/// Does what is left of one task. A unit that is refused does not hold up the others.
class TaskWorker {
public:
    TaskWorker(Workspace& workspace, std::vector<Path> places, JobOrder order, Share share, TaskResult& result,
               std::vector<Error>& errors)
        : m_workspace(workspace)
        , m_fs(workspace.fs)
        , m_places(std::move(places))
        , m_order(std::move(order))
        , m_share(std::move(share))
        , m_result(result)
        , m_errors(errors)
    {
    }

    Result<> run(Task& task)
    {
        if (const auto* validation = std::get_if<ValidateRequest>(&m_order.work))
            return validate(*validation, task);
        const auto& request = std::get<PlanRequest>(m_order.work);
        if (const auto* evaluation = std::get_if<EvaluateRequest>(&request.change))
            return evaluate(*evaluation, request.settings, task);
        Result<> changed = change(request, task);
        addEarlierChanges();
        return changed;
    }

private:
    /// The checkpoints that are not among `finished`, and are as they were.
    std::vector<Path> leftToRead(const std::set<Path>& finished)
    {
        std::vector<Path> paths;
        for (const WorkUnit& unit : m_share.units) {
            if (unit.paths.empty() || finished.contains(unit.paths[0]))
                continue;
            if (const Result<> same = requireAsPreviewed(m_fs, unit.itemStates); same)
                paths.push_back(unit.paths[0]);
            else
                m_errors.push_back(same.error());
        }
        return paths;
    }

    Result<> validate(ValidateRequest request, Task& task)
    {
        std::set<Path> finished;
        for (const Validation& validation : m_result.validations)
            finished.insert(validation.path);
        if (!m_share.units.at(0).paths.empty())
            request.paths = leftToRead(finished);
        const auto keep = [&](Validation validation) {
            if (!finished.contains(validation.path))
                m_result.validations.push_back(std::move(validation));
            return Result<>();
        };
        if (!request.paths.empty())
            CAIRN_TRY(answer(m_workspace, request, task, keep));
        return {};
    }

    Result<> evaluate(EvaluateRequest request, const PlanSettings& settings, Task& task)
    {
        std::vector<Evaluation>& results = m_result.outcome.evaluations;
        std::erase_if(results, [](const Evaluation& result) { return result.error.has_value(); });
        std::set<Path> finished;
        for (const Evaluation& result : results)
            finished.insert(result.path);
        request.paths = leftToRead(finished);
        request.unscoredOnly = false; // the preview has chosen
        if (request.paths.empty())
            return {};

        const Plan plan = CAIRN_TRY(makePlan(m_workspace, request, settings, task));
        const Outcome outcome = applyPlan(m_fs, plan, task);
        std::ranges::copy(plan.detailsAs<EvaluateDetails>().known, std::back_inserter(results));
        std::ranges::copy(outcome.evaluations, std::back_inserter(results));
        std::ranges::copy(outcome.items, std::back_inserter(m_result.outcome.items));
        m_result.outcome.skipped = outcome.skipped;
        m_result.outcome.warnings = outcome.warnings;
        for (const Evaluation& result : outcome.evaluations) {
            if (result.error)
                m_errors.push_back(*result.error);
        }
        return outcome.error ? Failure(*outcome.error) : Result<>();
    }

    /// An undo of any part of a job is meant for all of it.
    Result<> requireNotUndone() const
    {
        const auto isUndo = [this](const JournalEntry& entry) {
            return entry.id == m_order.operationId && entry.isRevoked;
        };
        for (const Path& home : m_order.preview.homes) {
            const auto journal = readJournal(m_fs, journalConventions(), home);
            if (journal && std::ranges::any_of(*journal, isUndo))
                return fail(ErrorKind::Refused, home, "the job was undone there, so it does no more; plan again");
        }
        return {};
    }

    Result<> admit(const WorkUnit& unit, Task& task) const
    {
        bool hasBegun = false;
        for (const Path& home : unit.homes) {
            CAIRN_TRY(recoverRun(m_fs, home, task));
            for (const JournalEntry& entry : CAIRN_TRY(readJournal(m_fs, journalConventions(), home))) {
                hasBegun = hasBegun || entry.id == m_order.operationId;
                const bool isInEffect = entry.status != JournalStatus::Undone && !entry.purpose.onlyAnnotates;
                if (isInEffect && entry.id > m_order.operationId && !entry.steps.empty())
                    return fail(ErrorKind::Refused, home,
                                "{} has changed it since the preview, so the job left it alone", entry.title());
            }
        }
        // After an earlier attempt, only what is still to be changed can be as it was.
        if (hasBegun)
            return {};
        CAIRN_TRY(requireAsPreviewed(m_fs, unit.expectations));
        return requireAsPreviewed(m_fs, unit.itemStates);
    }

    /// The items of a new plan that the user has not agreed to as they are now.
    std::vector<Path> beyondPreview(const Plan& plan, const std::vector<const WorkUnit*>& units) const
    {
        std::map<Path, ItemAction> agreed;
        std::map<Path, const PathState*> states;
        for (const WorkUnit* unit : units) {
            for (const PlanItem& item : unit->items)
                agreed[item.path] = item.action;
            for (const PathState& state : unit->itemStates)
                states[state.path] = &state;
        }
        const auto isAsPreviewed = [&](const Path& path) {
            return states.contains(path) && requireAsPreviewed(m_fs, *states[path]);
        };
        std::vector<Path> paths;
        for (const PlanItem& item : plan.items) {
            const std::vector<Path> parts = item.parts.empty() ? std::vector{item.path} : item.parts;
            if (agreed[item.path] != item.action || !std::ranges::all_of(parts, isAsPreviewed))
                paths.push_back(item.path);
        }
        return paths;
    }

    /// It plans anew, so that what has been validated or has gained protection since the preview counts.
    Result<> change(PlanRequest request, Task& task)
    {
        CAIRN_TRY(requireNotUndone());
        std::vector<const WorkUnit*> admitted;
        std::set<Path> runs;
        for (const WorkUnit& unit : m_share.units) {
            CAIRN_TRY(task.check());
            if (const Result<> fit = admit(unit, task); !fit) {
                m_errors.push_back(fit.error());
                continue;
            }
            admitted.push_back(&unit);
            runs.insert(unit.paths.begin(), unit.paths.end());
        }
        if (admitted.empty())
            return {};
        if (!aimAtWhatIsLeft(request.change))
            return {};

        const PlanLimits limits{.runs = runs.empty() ? std::nullopt : std::optional(runs)};
        Plan plan = CAIRN_TRY(makePlan(m_workspace, request.change, request.settings, task, limits));
        if (const std::vector<Path> extras = beyondPreview(plan, admitted); !extras.empty()) {
            exclude(request.change, extras);
            plan = CAIRN_TRY(makePlan(m_workspace, request.change, request.settings, task, limits));
        }
        if (const std::vector<Path> extras = beyondPreview(plan, admitted); !extras.empty())
            return fail(ErrorKind::Refused, extras[0],
                        "a plan would now change it, but the preview did not; plan again");

        CAIRN_TRY(requireNotUndone()); // planning may have taken long
        plan.joint = std::make_shared<JointOperation>(JointOperation{m_order.operationId, m_order.preview.homes});
        Outcome outcome = applyPlan(m_fs, plan, task);
        std::ranges::move(outcome.items, std::back_inserter(m_result.outcome.items));
        std::ranges::move(outcome.warnings, std::back_inserter(m_result.outcome.warnings));
        if (outcome.error)
            return Failure(*outcome.error);
        for (const std::vector<PlanItem>* lines : {&outcome.skipped, &plan.keep}) {
            for (const PlanItem& line : *lines)
                m_whySpared[line.path] = line.reasons;
        }
        m_planned = std::move(admitted);
        return {};
    }

    /// Links may lead elsewhere by now, and this task or another may have changed a checkpoint that was named.
    std::vector<Path> whatIsLeftOf(const std::vector<Path>& paths) const
    {
        std::vector<Path> left;
        for (std::size_t i = 0; i < std::min(paths.size(), m_places.size()); ++i) {
            const bool leadsThere = m_workspace.locator.real(paths[i]).value_or(Path()) == m_places[i];
            if (!isGone(m_places[i]))
                left.push_back(leadsThere ? paths[i] : m_places[i]);
        }
        return left;
    }

    bool isGone(const Path& path) const { return m_fs.stat(path).failedAs(ErrorKind::NotFound); }

    /// False if nothing is.
    bool aimAtWhatIsLeft(Change& change) const
    {
        const auto narrow = [this]<typename R>(R& request) {
            // With one of these gone, a plan still takes no more than the preview.
            if constexpr (requires { request.scope; })
                std::erase_if(request.scope.exclude, [this](const Path& path) { return isGone(path); });
            if constexpr (std::same_as<R, PruneRequest>) {
                request.more.insert(request.more.begin(), request.folder);
                request.more = whatIsLeftOf(request.more);
                if (request.more.empty())
                    return false;
                request.folder = request.more.front();
                request.more.erase(request.more.begin());
            } else if constexpr (requires { request.paths; }) {
                request.paths = whatIsLeftOf(request.paths);
                return !request.paths.empty();
            }
            return true;
        };
        return std::visit(narrow, change);
    }

    /// An attempt that was killed has told only the journal what it did. What is still not done is listed as skipped.
    void addEarlierChanges()
    {
        Outcome& outcome = m_result.outcome;
        std::map<Path, PlanItem> done;
        for (PlanItem& item : std::exchange(outcome.items, {}))
            done[item.path] = std::move(item);
        for (const WorkUnit& unit : m_share.units) {
            std::vector<JournalEntry> entries;
            for (const Path& home : unit.homes)
                std::ranges::move(readJournal(m_fs, journalConventions(), home).value_or(std::vector<JournalEntry>()),
                                  std::back_inserter(entries));
            std::erase_if(entries, [this](const JournalEntry& entry) { return entry.id != m_order.operationId; });
            for (const PlanItem& item : itemsChangedBy(m_fs, entries, unit.items))
                done.try_emplace(item.path, item);
        }
        outcome.skipped.clear();
        for (const WorkUnit* unit : m_planned) {
            for (const PlanItem& item : unit->items) {
                const auto [why, isNew] = m_whySpared.try_emplace(
                    item.path, std::vector<Reason>{{Why::Other, "a plan made when the task ran left it alone"}});
                if (!done.contains(item.path))
                    outcome.skipped.push_back({item.path, item.bytes, why->second});
            }
        }
        for (auto& [path, item] : done)
            outcome.items.push_back(std::move(item));
    }

    Workspace& m_workspace;
    FileSystem& m_fs;
    const std::vector<Path> m_places; ///< as JobHeading::paths
    const JobOrder m_order;
    const Share m_share;
    TaskResult& m_result;
    std::vector<Error>& m_errors;
    std::vector<const WorkUnit*> m_planned; ///< those whose plan was applied without a fault
    std::map<Path, std::vector<Reason>> m_whySpared;
};

std::vector<Error> damageIn(const std::vector<Validation>& validations)
{
    std::vector<Error> errors;
    for (const Validation& validation : validations) {
        if (validation.verdict == Verdict::Corrupt)
            errors.push_back({ErrorKind::Corrupt, validation.path, gravestMessage(validation.findings)});
    }
    return errors;
}

Error remarkOn(const std::vector<PlanItem>& spared)
{
    const PlanItem& first = spared.at(0);
    const std::string others = spared.size() > 1 ? fmt::format(" with {} more", spared.size() - 1) : "";
    const std::string why = first.reasons.empty() ? "" : ": " + first.reasons[0].text;
    return {ErrorKind::Refused, first.path, fmt::format("it was left alone{}{}", others, why)};
}

Result<bool> isCancelled(const JobFolder& folder, const Task& task)
{
    if (!CAIRN_TRY(folder.heading()).isCancelled)
        return false;
    const auto lock = CAIRN_TRY(folder.lock(task)); // a retry may be about to say that it no longer is
    return CAIRN_TRY(folder.heading()).isCancelled;
}

} // namespace

Result<std::vector<Error>> answer(Workspace& workspace, const TaskRequest& request, Task& task)
{
    using State = TaskStatus::State;
    constexpr std::size_t mostErrors = 20;
    constexpr std::chrono::seconds reportInterval(5);

    const JobFolder folder(workspace.fs, absolutePath(request.job));
    Share share = CAIRN_TRY(folder.share(request.index));
    if (share.units.empty())
        return corrupt(folder.path(), "task {} has no work", request.index);
    const auto lock = CAIRN_TRY(folder.lockTask(request.index));
    if (folder.status(request.index).value_or(TaskStatus()).state == State::Done)
        return std::vector<Error>();
    if (CAIRN_TRY(isCancelled(folder, task)))
        return fail(ErrorKind::Cancelled, {}, "the job was cancelled");
    std::vector<Path> places = CAIRN_TRY(folder.heading()).paths;
    JobOrder order = CAIRN_TRY(folder.order());
    TaskResult result = folder.result(request.index).value_or(TaskResult());
    TaskStatus status{.state = State::Running};
    CAIRN_TRY(folder.write(request.index, status));

    const std::uint64_t bytes = share.bytes();
    auto due = std::chrono::steady_clock::now() + reportInterval;
    std::size_t savedValidations = result.validations.size();
    Task reporting = task.observedBy([&](const Progress& progress) {
        task.relay(progress);
        if (std::chrono::steady_clock::now() < due)
            return;
        due = std::chrono::steady_clock::now() + reportInterval;
        if (progress.total > 0)
            status.bytesDone = std::uint64_t(double(bytes) * double(progress.done) / double(progress.total));
        std::ignore = folder.write(request.index, status);
        if (std::exchange(savedValidations, result.validations.size()) != result.validations.size())
            std::ignore = folder.write(request.index, result); // for the next attempt, should this one be killed
    });
    const Result<> ended =
        TaskWorker(workspace, std::move(places), std::move(order), std::move(share), result, status.errors)
            .run(reporting);

    const bool wasStopped = !task.check() && !ended;
    if (!ended && !wasStopped)
        status.errors.push_back(ended.error());
    std::vector<Error> faults = status.errors;
    status.state = faults.empty() ? State::Done : State::Failed;
    if (wasStopped)
        status.state = State::Stopped;
    std::ranges::move(damageIn(result.validations), std::back_inserter(status.errors));
    if (!result.outcome.skipped.empty() && result.outcome.evaluations.empty())
        status.errors.push_back(remarkOn(result.outcome.skipped));
    status.errors.resize(std::min(status.errors.size(), mostErrors));
    CAIRN_TRY(folder.write(request.index, result));
    CAIRN_TRY(folder.write(request.index, status));
    if (wasStopped)
        return Failure(ended.error());
    return faults;
}

} // namespace cairn
