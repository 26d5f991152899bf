// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "operations/compress/transcoding.h"
#include "operations/derive/weightsonly.h"

#include <algorithm>

namespace cairn {
namespace {

Result<Stripping> strippingIfAllowed(const Checkpoint& checkpoint, const std::vector<Reason>& protections,
                                     const PlanContext& context)
{
    if (const auto reason = context.unsettled(checkpoint.modified))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
    if (!protections.empty())
        return fail(ErrorKind::Refused, checkpoint.path, "protected: {}", describe(protections));
    if (const auto reason = liesBehindLink(checkpoint))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", reason->text);
    if (checkpoint.hasFinding(FindingCode::DoubtfulBase))
        return fail(ErrorKind::Refused, checkpoint.path, "{}", gravestMessage(checkpoint.findings));
    if (verdictOf(checkpoint.findings) == Verdict::Corrupt)
        return fail(ErrorKind::Refused, checkpoint.path, "damaged: {}", gravestMessage(checkpoint.findings));
    return strippingOf(checkpoint, context);
}

std::vector<Reason> describeDropped(const std::set<Path>& dropped)
{
    constexpr std::size_t mostNamed = 6;
    if (dropped.empty())
        return {};
    std::vector<std::string> names;
    std::ranges::transform(dropped, std::back_inserter(names), [](const Path& file) { return nameOf(file); });
    if (names.size() > mostNamed) {
        names.resize(mostNamed);
        names.back() = countOf(dropped.size() - mostNamed + 1, "more file");
    }
    return {{Why::Other, "loses " + join(names, ", ")}};
}

} // namespace

Result<Plan> planStrip(const std::vector<Selection>& selections, const StripRequest& request,
                       const PlanContext& context)
{
    const bool force = request.force;
    Plan plan{Operation::Strip};
    plan.permanent = request.permanent;
    std::optional<Error> misuse;
    bool unpacks = false;
    std::set<std::string_view> warnings;
    for (const Selection& selection : selections) {
        const Run& run = selection.run;
        CAIRN_TRY(requireKnownState(run));
        KeepReasons protections = force ? KeepReasons() : CAIRN_TRY(selection.protections(context));
        if (!force && !run.holds.empty()) {
            plan.skipped.push_back({run.path, run.bytes, {{Why::Held, describeHolds(run, run.holds)}}});
            continue;
        }
        RunChange change{run.home};
        std::uint64_t written = 0;
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (!selection.includes(checkpoint.path))
                continue;
            auto stripping = strippingIfAllowed(checkpoint, protections[checkpoint.path], context);
            CAIRN_TRY(context.task.check());
            if (!stripping) {
                if (stripping.failedAs(ErrorKind::Usage) && !misuse)
                    misuse = {ErrorKind::Refused, checkpoint.path, stripping.error().cause};
                plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {{Why::Other, stripping.error().cause}}});
                continue;
            }
            CAIRN_TRY(expect(context.fs, change, checkpoint));
            plan.items.push_back({checkpoint.path, checkpoint.bytes, describeDropped(stripping->dropped),
                                  stripping->output, checkpoint.bytes - stripping->saved});
            warnings.insert(loaderBrokenBy(*stripping, checkpoint, run));
            unpacks = unpacks || stripping->unpacks;
            for (const Step& step : stripping->steps) {
                if (step.is<TrashStep>())
                    plan.items.back().parts.push_back(step.path);
            }
            std::ranges::move(stripping->steps, std::back_inserter(change.steps));
            written += stripping->written;
        }
        if (const std::uint64_t free =
                CAIRN_TRY(roomIn(context.fs, run.mounts.empty() ? run.path : run.mounts[0].target));
            free < written)
            return fail(ErrorKind::NoSpace, run.path, "the stripped files need {}, and only {} is free",
                        formatBytes(written), formatBytes(free));
        if (change.steps.empty())
            continue;
        CAIRN_TRY(expectState(context.fs, change, run));
        plan.add(std::move(change));
    }
    if (plan.isEmpty() && misuse)
        return Failure(*misuse);
    if (!plan.isEmpty())
        plan.note(NoticeCode::EndsResuming, fmt::format("Training cannot resume exactly from a stripped checkpoint.{}",
                                                        force ? " Protected checkpoints are included." : ""));
    warnings.erase("");
    if (unpacks)
        plan.note(NoticeCode::WritesPlain, "A compressed file is written back plain. It can be compressed again.");
    for (const std::string_view warning : warnings)
        plan.note(NoticeCode::EndsResuming, std::string(warning));
    return plan;
}

} // namespace cairn
