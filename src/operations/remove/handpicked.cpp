// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/layouts/layout.h"
#include "operations/annotate/annotations.h"
#include "operations/planners.h"
#include "operations/remove/disposal.h"

#include <algorithm>

namespace cairn {
namespace {

Result<RunJudgement> judgePicks(const Selection& selection, const PlanContext& context, Plan& plan)
{
    const Run& run = selection.run;
    if (run.insistsOnListedSaves && context.isLive(run))
        return fail(ErrorKind::Refused, run.path, "{}", context.holdsOn(run).back().cause);
    if (!run.holds.empty())
        plan.note(NoticeCode::UnknownProtections, fmt::format("Warning: not all is known of what {} protects. {}.",
                                                              nameOf(run.path), describeHolds(run, run.holds)));
    const std::set<Path> picked(selection.paths.begin(), selection.paths.end());
    const auto isPicked = [&](const Checkpoint& c) { return picked.contains(c.path); };
    KeepReasons protections = CAIRN_TRY(protectionsOf(run, context));
    protectBases(run, std::not_fn(isPicked), protections);

    RunJudgement judged{&run};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        Judgement judgement{&checkpoint, protections[checkpoint.path], isPicked(checkpoint)};
        std::erase_if(judgement.reasons,
                      [](const Reason& reason) { return reason.why == Why::Unproven; }); // that binds only rules
        if (judgement.goes && judgement.has(Why::BeingWritten))
            return fail(
                ErrorKind::Refused, checkpoint.path, "it {}",
                context.unsettled(checkpoint.modified).value_or(Reason{Why::Other, "has only just been written"}).text);
        for (const Reason& reason : judgement.goes ? judgement.reasons : std::vector<Reason>())
            plan.overrides.insert(reason.why);
        if (judgement.reasons.empty())
            judgement.reasons.push_back({Why::Other, judgement.goes ? "picked by hand" : "not picked"});
        else if (judgement.goes)
            judgement.reasons[0].text.insert(0, "protected: ");
        judged.checkpoints.push_back(std::move(judgement));
    }
    return judged;
}

} // namespace

Result<Plan> planRemove(const std::vector<Selection>& selections, const RemoveRequest& request,
                        const PlanContext& context)
{
    Plan plan{Operation::Prune};
    plan.permanent = request.permanent;
    std::vector<RunJudgement> judged;
    judged.reserve(selections.size());
    for (const Selection& selection : selections)
        judged.push_back(CAIRN_TRY(judgePicks(selection, context, plan)));
    CAIRN_TRY(addRemovals(judged, context, plan));
    for (const RunJudgement& each : judged) {
        std::vector<Path> unpinned;
        for (const Judgement& judgement : each.checkpoints) {
            if (judgement.goes && judgement.checkpoint->pinned)
                unpinned.push_back(judgement.checkpoint->path);
        }
        if (!unpinned.empty()) // or else the pin would match nothing, and hold up the run
            CAIRN_TRY(changePins(context.fs, *each.run, {}, unpinned, plan));
    }
    plan.keep.clear(); // the user chose what goes, and needs no list of the rest

    std::vector<std::string> missing;
    for (const Why why : plan.overrides) {
        if (!request.overrides.contains(why))
            missing.emplace_back(overrideNameOf(why));
    }
    if (!plan.overrides.empty())
        plan.note(
            NoticeCode::IncludesProtected,
            "Protected checkpoints are included. Without them the trainer may not find its best or be able to resume.");
    for (const PlanItem& item : plan.items) {
        const auto isBarred = [&](const Reason& r) {
            return plan.overrides.contains(r.why) && !request.overrides.contains(r.why);
        };
        if (!plan.refusal && std::ranges::any_of(item.reasons, isBarred))
            plan.refusal = {
                ErrorKind::Refused, item.path,
                fmt::format("it is {}. The overrides needed are: {}", describe(item.reasons), join(missing, ","))};
    }
    return plan;
}

} // namespace cairn
