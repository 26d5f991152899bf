// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/planner.h"

#include "api/values/device.h"
#include "operations/recover/trash.h"
#include "operations/summary.h"
#include "operations/surroundings.h"
#include "policy/outlook.h"

#include <algorithm>

namespace cairn {

Result<Plan> makePlan(Workspace& workspace, const Change& change, const PlanSettings& settings, Task& task)
{
    CAIRN_TRY(checkDeviceSyntax(settings.device));
    if (settings.settleSeconds < 0 || settings.settleSeconds > INT32_MAX)
        return fail(ErrorKind::Usage, {}, "the settling time must be from 0 to {} seconds", INT32_MAX);
    Planner planner(workspace, settings, task);
    Plan plan = CAIRN_TRY(std::visit([&](const auto& request) { return planner.plan(request); }, change));
    describePlan(plan);
    return plan;
}

Planner::Planner(Workspace& workspace, const PlanSettings& settings, Task& task)
    : m_workspace(workspace)
    , m_fs(workspace.fs)
    , m_locator(workspace.locator)
    , m_task(task)
    , m_context{Facts{.time = now(), .settleSeconds = settings.settleSeconds}, workspace.fs, task, settings.device}
{
    // One plan asks about the same checkpoints several times, and must get the same answers.
    m_context.validate =
        [this, answers = std::map<Path, Validation>()](const Checkpoint& checkpoint) mutable -> Result<Validation> {
        if (!answers.contains(checkpoint.path))
            answers.emplace(checkpoint.path,
                            CAIRN_TRY(m_workspace.validations.recent(checkpoint, m_context.device, m_task)));
        return answers.at(checkpoint.path);
    };
    m_context.load = [this](const Run& run) { return m_workspace.scanner.load(run.path, Depth::Deep, m_task); };
}

void Planner::presumeSoundness()
{
    m_context.validate = [this](const Checkpoint& checkpoint) {
        const std::vector<Validation> known = m_workspace.validations.remembered({.checkpoints = {checkpoint}});
        return known.empty() ? presumedValidation(checkpoint) : known[0];
    };
}

void Planner::addLinks(const std::vector<Selection>& selections, const std::vector<Path>& given)
{
    for (const Selection& selection : selections) {
        m_context.links.add(referencesOutOf(selection.run));
        m_context.links.add(selection.outsideLinks);
    }
    std::set<Path> followed;
    for (const Path& path : given) {
        if (const auto link = m_locator.linkFollowed(path); link && followed.insert(link->path).second)
            m_context.links.add(m_locator.linksOnTheWay(path));
    }
}

Result<Plan> Planner::planFor(std::vector<Selection> selections, const std::vector<Path>& given,
                              const ForSelections& operation)
{
    addLinks(selections, given);
    std::vector<PlanItem> barred;
    std::vector<Selection> reached;
    for (Selection& selection : selections) {
        if (selection.barringLink.empty())
            reached.push_back(std::move(selection));
        else
            barred.push_back(itemBehindLink(selection.run, selection.barringLink));
    }
    Plan plan = CAIRN_TRY(operation(reached, m_context));
    std::ranges::move(barred, std::back_inserter(plan.skipped));
    std::vector<const Run*> runs(reached.size());
    std::ranges::transform(reached, runs.begin(), [](const Selection& selection) { return &selection.run; });
    return complete(std::move(plan), runs, given);
}

Result<Plan> Planner::planForPaths(const std::vector<Path>& paths, const ForSelections& operation)
{
    return planFor(CAIRN_TRY(m_locator.select(paths, Depth::Deep, m_task)), paths, operation);
}

Result<Plan> Planner::complete(Result<Plan> plan, const std::vector<const Run*>& runs,
                               const std::vector<Path>& given) const
{
    if (!plan)
        return plan;
    plan->settleSeconds = m_context.settleSeconds;
    CAIRN_TRY(fitToSurroundings(m_fs, runs, *plan));
    if (onlyAnnotates(plan->operation) || plan->isEmpty())
        return plan;
    std::set<Path> followed;
    for (const Path& path : given) {
        const auto link = m_locator.linkFollowed(path);
        const auto isBehindIt = [&](const RunChange& change) {
            return isWithin(change.run, link->target) || isWithin(link->target, change.run);
        };
        if (link && followed.insert(link->path).second && std::ranges::any_of(plan->changes, isBehindIt))
            plan->notes.push_back(describeLink(*link));
    }
    noteUnusedPacks(m_fs, *plan, m_task);
    return plan;
}

PlanItem itemBehindLink(const Run& run, const Path& link)
{
    const std::string why =
        fmt::format("it lies behind the link {}; to change it, name the run or the link", link.native());
    return {run.shownAs(run.path), run.bytes, {{Why::Other, why}}};
}

} // namespace cairn
