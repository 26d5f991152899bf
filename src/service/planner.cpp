// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/planner.h"

#include "api/values/device.h"
#include "base/text.h"
#include "base/users.h"
#include "operations/recover/trash.h"
#include "operations/summary.h"
#include "operations/surroundings.h"
#include "policy/outlook.h"

#include <algorithm>

namespace cairn {

Result<Plan> makePlan(Workspace& workspace, const Change& change, const PlanSettings& settings, Task& task,
                      const PlanLimits& limits)
{
    CAIRN_TRY(checkCompute(computeOf(settings)));
    if (settings.settleSeconds < 0 || settings.settleSeconds > INT32_MAX)
        return fail(ErrorKind::Usage, {}, "the settling time must be from 0 to {} seconds", INT32_MAX);
    Planner planner(workspace, settings, task);
    planner.keepWithin(limits);
    Plan plan = CAIRN_TRY(std::visit([&](const auto& request) { return planner.plan(request); }, change));
    plan.uncheckedBytes = planner.uncheckedBytes();
    if (plan.uncheckedBytes > 0)
        plan.note(NoticeCode::NotYetValidated,
                  fmt::format("This plan takes {} of checkpoints to be sound without having read them. They are "
                              "validated before anything changes, so it may come to do less.",
                              formatBytes(plan.uncheckedBytes)));
    describePlan(plan);
    return plan;
}

Planner::Planner(Workspace& workspace, const PlanSettings& settings, Task& task)
    : m_workspace(workspace)
    , m_fs(workspace.fs)
    , m_locator(workspace.locator)
    , m_task(task)
    , m_context{Facts{.time = now(), .settleSeconds = settings.settleSeconds}, workspace.fs, task, computeOf(settings)}
    , m_calculator(workspace.fs, computeOf(settings), task)
{
    // One plan asks about the same checkpoints several times, and must get the same answers.
    m_context.validate =
        [this, answers = std::map<Path, Validation>()](const Checkpoint& checkpoint) mutable -> Result<Validation> {
        if (!answers.contains(checkpoint.path))
            answers.emplace(checkpoint.path,
                            CAIRN_TRY(m_workspace.validations.recent(checkpoint, m_calculator, m_task)));
        return answers.at(checkpoint.path);
    };
    m_context.load = [this](const Run& run) { return m_workspace.scanner.load(run.path, Depth::Deep, m_task); };
}

void Planner::validateAtMost(std::uint64_t bytes)
{
    m_context.validate = [this, bytes, validate = m_context.validate](const Checkpoint& checkpoint) mutable {
        const std::vector<Validation> known = m_workspace.validations.remembered({.checkpoints = {checkpoint}});
        if (!known.empty())
            return known[0];
        const bool isAffordable = checkpoint.bytes <= bytes;
        bytes -= isAffordable ? checkpoint.bytes : 0;
        return isAffordable ? validate(checkpoint).value_or(presumedValidation(checkpoint))
                            : presumedValidation(checkpoint);
    };
}

void Planner::keepWithin(const PlanLimits& limits)
{
    m_onlyRuns = limits.runs;
    if (!limits.validatedBytes)
        return;
    m_context.validate = [this, left = *limits.validatedBytes, read = std::set<Path>(),
                          validate = m_context.validate](const Checkpoint& checkpoint) mutable -> Result<Validation> {
        if (read.contains(checkpoint.path) || m_workspace.validations.stillKnown(checkpoint))
            return validate(checkpoint);
        if (checkpoint.bytes <= left) {
            left -= checkpoint.bytes;
            read.insert(checkpoint.path);
            return validate(checkpoint);
        }
        m_unchecked[checkpoint.path] = checkpoint.bytes;
        const std::vector<Validation> older = m_workspace.validations.remembered({.checkpoints = {checkpoint}});
        return older.empty() ? presumedValidation(checkpoint) : older[0];
    };
}

std::uint64_t Planner::uncheckedBytes() const
{
    std::uint64_t sum = 0;
    for (const auto& [path, bytes] : m_unchecked)
        sum += bytes;
    return sum;
}

Result<> Planner::narrowTo(Scope scope, Excluded excluded)
{
    if (scope.idleSeconds.value_or(0) < 0)
        return fail(ErrorKind::Usage, {}, "the time for which a run must be idle cannot be negative");
    for (const Path& given : std::exchange(scope.exclude, {})) {
        const Path place = m_locator.place(given);
        const bool isPackedSince = exists(m_fs, Path(place) += packSuffix).value_or(false);
        if (excluded == Excluded::MustExist && !isPackedSince && !CAIRN_TRY(exists(m_fs, place)))
            return fail(ErrorKind::NotFound, given, "it is to be excluded, but is not there");
        scope.exclude.insert(scope.exclude.end(),
                             {place, m_locator.real(given).value_or(place), Path(place) += packSuffix});
    }
    if (const auto number = parseInteger(scope.owner); number && std::in_range<std::uint32_t>(*number))
        scope.owner = userNamed(std::uint32_t(*number));
    m_context.scope = ScopeFilter(scope, m_context.time);
    if (m_onlyRuns)
        m_context.scope.keepTo(*m_onlyRuns);
    return {};
}

std::vector<PlanItem> Planner::takeOutOfScope(std::vector<Run>& runs) const
{
    std::vector<PlanItem> lines;
    std::erase_if(runs, [&](const Run& run) {
        const auto reason = m_context.scope.against(run);
        if (reason)
            lines.push_back({run.path, run.bytes, {*reason}});
        return reason.has_value();
    });
    return lines;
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
        const Run& run = selection.run;
        if (const auto reason = m_context.scope.against(run))
            barred.push_back({selection.isLoose ? selection.paths[0] : run.path, run.bytes, {*reason}});
        else if (selection.barringLink.empty())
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
    for (const Run* run : runs) {
        std::vector<Path>& homes = plan->homesOfRuns[run->path];
        homes.push_back(run->home);
        std::ranges::transform(run->mounts, std::back_inserter(homes), &Mount::home);
    }
    std::multimap<Path, const Run*> byHome;
    for (const Run* run : plan->parts.empty() ? std::vector<const Run*>() : runs)
        byHome.emplace(run->home, run);
    for (Plan& part : plan->parts) {
        std::vector<const Run*> own;
        for (const RunChange& change : part.changes) {
            for (auto [run, end] = byHome.equal_range(change.run); run != end; ++run)
                own.push_back(run->second);
        }
        part = CAIRN_TRY(complete(std::move(part), own, given));
        std::ranges::copy_if(part.notes, std::back_inserter(plan->notes),
                             [&](const Notice& note) { return std::ranges::count(plan->notes, note) == 0; });
    }
    if (!plan->parts.empty())
        return plan;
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

std::vector<PlanItem> takeBarred(std::vector<Run>& runs, const Path& aim)
{
    std::vector<PlanItem> barred;
    for (const Run& run : runs) {
        if (const Path* link = barringLink(run, aim))
            barred.push_back(itemBehindLink(run, *link));
    }
    std::erase_if(runs, [&](const Run& run) { return barringLink(run, aim) != nullptr; });
    return barred;
}

Result<Path> futurePath(FileSystem& fs, const Path& given)
{
    if (given.empty())
        return fail(ErrorKind::Usage, {}, "say where it should go");
    const Path path = absolutePath(given);
    Path existing = path;
    while (!CAIRN_TRY(exists(fs, existing)))
        existing = existing.parent_path();
    if (existing != path && CAIRN_TRY(statTarget(fs, existing)).type != FileType::Folder)
        return fail(ErrorKind::Refused, existing, "it is not a folder");
    return absolutePath(fs.resolve(existing).value_or(existing) / relativePath(path, existing));
}

PlanItem itemBehindLink(const Run& run, const Path& link)
{
    const std::string why =
        fmt::format("it lies behind the link {}; to change it, name the run or the link", link.native());
    return {run.shownAs(run.path), run.bytes, {{Why::Other, why}}};
}

} // namespace cairn
