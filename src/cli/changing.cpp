// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/summary.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <algorithm>

namespace cairn::cli {
namespace {

/// The fields of a verb's JSON that are its own. `items` are the plan's, or those that changed if it was applied.
using Fields = Json (*)(const Console&, const Plan&, const std::vector<PlanItem>& items);

Json listWithReasons(const Console& console, const std::vector<PlanItem>& items)
{
    Json list = Json::array();
    for (const PlanItem& item : items) {
        Json reasons = Json::array();
        for (const Reason& reason : item.reasons)
            reasons.push_back(reason.text);
        list.push_back({{"path", console.spell(item.path)}, {"bytes", item.bytes}, {"reasons", reasons}});
    }
    return list;
}

Json transcodeFields(const Console& console, const Plan&, const std::vector<PlanItem>& items)
{
    Json list = Json::array();
    for (const PlanItem& item : items)
        list.push_back({{"path", console.spell(item.path)},
                        {"output", console.spell(item.output)},
                        {"bytes_before", item.bytes},
                        {"bytes_after", item.bytesAfter}});
    return {{"items", list}, {"bytes_before", bytesOf(items)}, {"bytes_after", bytesAfterOf(items)}};
}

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
    };
    for (const PlanItem& item : plan.keep)
        add("keep", item);
    for (const PlanItem& item : passedOver(plan, skipped))
        add("skip", item);
    for (const PlanItem& item : items)
        add(lowered(verbFor(plan, item)), item);
    if (const std::string text = table.text(); !text.empty())
        console.write((plan.notes.empty() ? "" : "\n") + text + "\n");
}

/// Prints a plan and, if the user agreed, applies it.
Result<int> carryOut(const Context& context, bool agreed, const std::function<Result<Plan>()>& makePlan, Fields fields)
{
    const auto& [workspace, arguments, console, task] = context;
    const Plan plan = CAIRN_TRY(makePlan());
    std::optional<Outcome> outcome;
    if (agreed)
        outcome = workspace.apply(plan, task);
    const std::vector<PlanItem>& items = outcome ? outcome->items : plan.items;
    const std::vector<PlanItem>& skipped = outcome ? outcome->skipped : plan.skipped;
    const std::optional<Error> error = outcome ? outcome->error : std::nullopt;

    if (arguments.json) {
        Json json = fields(console, plan, items);
        json.update(
            {{"applied", outcome && (!error || !items.empty())}, {"notes", plan.notes}, {"skipped", Json::array()}});
        for (const PlanItem& item : skipped)
            json["skipped"].push_back({{"path", console.spell(item.path)}, {"reason", describe(item.reasons)}});
        if (error)
            json["error"] = console.toJson(*error);
        console.writeJson(std::move(json));
    } else {
        printPlan(console, plan, items, skipped);
        console.line(outcome && !plan.isEmpty() ? summarize(plan, *outcome) : summarize(plan));
        if (!outcome && !plan.isEmpty())
            console.line(plan.operation == Operation::EmptyTrash ? "Nothing was changed. Add --empty --yes to do so."
                                                                 : "Nothing was changed. Add --yes to do so.");
    }
    if (error)
        console.warn(*error);
    return error ? 1 : 0;
}

/// As carryOut(), having first settled any interrupted change so that the plan sees the run as it will be.
Result<int> recoverAndCarryOut(const Context& context, const std::function<Result<Plan>()>& makePlan, Fields fields)
{
    const auto& paths = context.arguments.paths;
    if (context.arguments.yes)
        CAIRN_TRY(context.workspace.recover(paths, context.task));
    return carryOut(context, context.arguments.yes, makePlan, fields);
}

Result<int> setPinned(const Context& context, bool pinned)
{
    const auto& [workspace, arguments, console, task] = context;
    const Plan plan = CAIRN_TRY(workspace.planPin(arguments.paths, pinned, task));
    if (const Outcome outcome = workspace.apply(plan, task); outcome.error)
        return Failure(*outcome.error);
    if (arguments.json)
        console.writeJson({{"path", arguments.paths[0].native()}, {"pinned", pinned}});
    else
        console.line(fmt::format("{} is {}.", arguments.paths[0].native(), pinned ? "pinned" : "not pinned"));
    for (const std::string& note : plan.notes)
        console.warn(note);
    return 0;
}

} // namespace

Result<int> prune(const Context& c)
{
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planPrune(c.arguments.paths[0], c.arguments.rules, c.arguments.change, c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>& items) -> Json {
            return {{"keep", listWithReasons(console, plan.keep)},
                    {"remove", listWithReasons(console, items)},
                    {"freed_bytes", std::min(plan.freedBytes, bytesOf(items))},
                    {"permanent", plan.permanent}};
        });
}

Result<int> promote(const Context& c)
{
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planPromote(c.arguments.paths[0], c.arguments.force, c.arguments.change, c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>&) -> Json {
            return {{"source", console.spell(plan.items[0].path)},
                    {"destination", console.spell(plan.items[0].output)}};
        });
}

Result<int> pin(const Context& context)
{
    return setPinned(context, true);
}

Result<int> unpin(const Context& context)
{
    return setPinned(context, false);
}

Result<int> compress(const Context& c)
{
    return recoverAndCarryOut(
        c,
        [&] {
            return c.workspace.planCompress(c.arguments.paths, {c.arguments.level, c.arguments.force},
                                            c.arguments.change, c.task);
        },
        transcodeFields);
}

Result<int> restore(const Context& c)
{
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planRestore(c.arguments.paths, c.arguments.change, c.task); }, transcodeFields);
}

Result<int> undo(const Context& c)
{
    // No recovery first: that would roll back an interrupted change, and the undo would then take the one before it.
    return carryOut(
        c, c.arguments.yes, [&] { return c.workspace.planUndo(c.arguments.paths[0], c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>& items) -> Json {
            return {
                {"operation", nameOf(plan.undone)}, {"id", plan.undoneId}, {"items", listWithReasons(console, items)}};
        });
}

Result<int> trash(const Context& c)
{
    const bool agreed = c.arguments.empty && c.arguments.yes;
    if (agreed)
        CAIRN_TRY(c.workspace.recover(c.arguments.paths, c.task));
    return carryOut(
        c, agreed, [&] { return c.workspace.planEmptyTrash(c.arguments.paths[0], c.task); },
        [](const Console& console, const Plan&, const std::vector<PlanItem>& items) -> Json {
            Json list = listWithReasons(console, items);
            for (std::size_t i = 0; i < items.size(); ++i)
                list[i]["location"] = console.spell(items[i].output.empty() ? items[i].path : items[i].output);
            return {{"items", list}, {"bytes", bytesOf(items)}};
        });
}

} // namespace cairn::cli
