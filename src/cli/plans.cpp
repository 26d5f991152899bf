// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/plans.h"

#include "actions/summary.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/table.h"

namespace cairn::cli {
namespace {

void printPlan(Console& console, const Plan& plan, const std::vector<PlanItem>& items,
               const std::vector<PlanItem>& skipped)
{
    for (const std::string& note : plan.notes)
        console.line(note);
    Table table({"", "PATH", ">SIZE", ">AFTER", ""});
    const auto add = [&](std::string_view verb, const PlanItem& item) {
        std::string why = describe(item.reasons);
        if (!item.output.empty() && plan.operation == Operation::Promote)
            why += ": " + console.spell(item.output);
        table.add({std::string(verb), console.spell(item.path), formatBytes(item.bytes),
                   item.bytesAfter > 0 ? formatBytes(item.bytesAfter) : "", why});
        for (const Path& part : item.parts) {
            if (part != item.path)
                table.add({"", "+ " + console.spell(part), "", "", ""});
        }
    };
    for (const PlanItem& item : plan.keep)
        add("keep", item);
    for (const PlanItem& item : passedOver(plan, skipped))
        add("skip", item);
    for (const PlanItem& item : items)
        add(lowered(verbFor(plan, item)), item);
    if (const std::string text = table.text(); !text.empty())
        console.write((plan.notes.empty() ? "" : "\n") + text + "\n");
    Table ways({"FORMAT", "", ""});
    for (const CompressionEstimate& estimate : plan.estimates)
        ways.add({std::string(nameOf(estimate.compression)), describeSaving(estimate),
                  std::string(describeAccess(estimate.compression))});
    if (!plan.estimates.empty())
        console.write(ways.text() + "\n");
}

Json partsOf(const Console& console, const PlanItem& item)
{
    Json parts = Json::array();
    for (const Path& part : item.parts.empty() ? std::vector{item.path} : item.parts)
        parts.push_back(console.spell(part));
    return parts;
}

std::string howToApply(const Plan& plan)
{
    if (plan.operation == Operation::EmptyTrash)
        return "Add --empty --yes to do so.";
    if (plan.operation == Operation::DropOrphans)
        return "Add --delete --yes to do so.";
    std::vector<std::string> names;
    for (const Why why : plan.overrides)
        names.emplace_back(nameOf(why));
    std::string force = plan.refusal ? "--force " : "";
    if (plan.refusal && !plan.refusal->path.empty() && plan.operation == Operation::Prune)
        force += join(names, ",") + " ";
    return fmt::format("Add {}--yes to do so{}.", force,
                       plan.removes() && !plan.permanent ? ", and --permanent to bypass the trash" : "");
}

} // namespace

Json listWithReasons(const Console& console, const std::vector<PlanItem>& items)
{
    Json list = Json::array();
    for (const PlanItem& item : items) {
        Json reasons = Json::array();
        for (const Reason& reason : item.reasons)
            reasons.push_back(reason.text);
        list.push_back({{"path", console.spell(item.path)},
                        {"bytes", item.bytes},
                        {"reasons", reasons},
                        {"parts", partsOf(console, item)}});
    }
    return list;
}

Json transcodeFields(const Console& console, const Plan& plan, const std::vector<PlanItem>& items)
{
    Json list = Json::array();
    for (const PlanItem& item : items)
        list.push_back({{"path", console.spell(item.path)},
                        {"output", console.spell(item.output)},
                        {"bytes_before", item.bytes},
                        {"bytes_after", item.bytesAfter},
                        {"parts", partsOf(console, item)}});
    Json json{{"items", list}, {"bytes_before", bytesOf(items)}, {"bytes_after", bytesAfterOf(items)}};
    for (const CompressionEstimate& estimate : plan.estimates)
        json["estimates"][nameOf(estimate.compression)] = {
            {"bytes_before", estimate.bytes},
            {"bytes_after", estimate.bytesAfter},
            {"trainer_can_open", estimate.compression == Compression::Gzip}};
    return json;
}

Result<int> carryOut(const Context& context, bool agreed, const std::function<Result<Plan>()>& makePlan, Fields fields)
{
    const auto& [workspace, arguments, console, task] = context;
    const Plan plan = CAIRN_TRY(makePlan());
    std::optional<Outcome> outcome;
    if (agreed && !plan.refusal)
        outcome = workspace.apply(plan, task);
    const std::vector<PlanItem>& items = outcome ? outcome->items : plan.items;
    const std::vector<PlanItem>& skipped = outcome ? outcome->skipped : plan.skipped;
    const std::optional<Error> refusal = agreed ? plan.refusal : std::nullopt;
    const std::optional<Error> error = outcome ? outcome->error : refusal;

    if (arguments.json) {
        Json json = fields(console, plan, items);
        json.update(
            {{"applied", outcome && (!error || !items.empty())}, {"notes", plan.notes}, {"skipped", Json::array()}});
        for (const PlanItem& item : skipped)
            json["skipped"].push_back({{"path", console.spell(item.path)}, {"reason", describe(item.reasons)}});
        for (const std::string& warning : outcome ? outcome->warnings : std::vector<std::string>())
            json["notes"].push_back(warning);
        if (error)
            json["error"] = console.toJson(*error);
        console.writeJson(std::move(json));
    } else {
        printPlan(console, plan, items, skipped);
        console.line(outcome && !plan.isEmpty() ? summarize(plan, *outcome) : summarize(plan));
        for (const std::string& warning : outcome ? outcome->warnings : std::vector<std::string>())
            console.line(warning);
        if (!outcome && !plan.isEmpty())
            console.line("Nothing was changed. " + howToApply(plan));
    }
    if (error)
        console.warn(*error);
    return error ? 1 : 0;
}

Result<int> recoverAndCarryOut(const Context& context, const std::function<Result<Plan>()>& makePlan, Fields fields)
{
    if (context.arguments.yes)
        CAIRN_TRY(context.workspace.recover(context.arguments.paths, context.task));
    return carryOut(context, context.arguments.yes, makePlan, fields);
}

} // namespace cairn::cli
