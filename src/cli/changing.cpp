// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>

namespace cairn::cli {
namespace {

Json removalFields(const Console& console, const Plan& plan, const std::vector<PlanItem>& items)
{
    // After a failure, only some of the runs have changed.
    const std::uint64_t freed =
        items.size() == plan.items.size() ? plan.freedBytes : std::min(plan.freedBytes, bytesOf(items));
    Json overrides = Json::array();
    for (const Why why : plan.overrides)
        overrides.push_back(nameOf(why));
    return {{"keep", listWithReasons(console, plan.keep)},
            {"remove", listWithReasons(console, items)},
            {"freed_bytes", freed},
            {"trashed_bytes", plan.permanent ? 0 : freed},
            {"short_bytes", plan.shortBytes},
            {"overrides", overrides},
            {"permanent", plan.permanent}};
}

Json itemFields(const Console& console, const Plan&, const std::vector<PlanItem>& items)
{
    Json list = listWithReasons(console, items);
    for (std::size_t i = 0; i < items.size(); ++i)
        list[i]["output"] = items[i].output.empty() ? Json() : Json(console.spell(items[i].output));
    return {{"items", list}, {"bytes", bytesOf(items)}};
}

} // namespace

Result<int> prune(const Context& c)
{
    RetentionRules rules = c.arguments.rules;
    rules.permanent = c.arguments.permanent;
    CAIRN_TRY(checkRules(rules));
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planPrune(c.arguments.paths[0], rules, c.arguments.change, c.task); },
        removalFields);
}

Result<int> remove(const Context& c)
{
    const RemoveOptions options{c.arguments.overrides, c.arguments.permanent};
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planRemove(c.arguments.paths, options, c.arguments.change, c.task); },
        removalFields);
}

Result<int> repair(const Context& c)
{
    return recoverAndCarryOut(
        c,
        [&] { return c.workspace.planRepair(c.arguments.paths[0], c.arguments.permanent, c.arguments.change, c.task); },
        itemFields);
}

Result<int> promote(const Context& c)
{
    const PromoteOptions options{c.arguments.force, c.arguments.permanent, c.arguments.note.value_or(""),
                                 c.arguments.force};
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planPromote(c.arguments.paths[0], options, c.arguments.change, c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>&) -> Json {
            return {{"source", console.spell(plan.items[0].path)},
                    {"destination", console.spell(plan.items[0].output)},
                    {"remove", listWithReasons(console, {plan.items.begin() + 1, plan.items.end()})}};
        });
}

Result<int> compress(const Context& c)
{
    const Arguments& given = c.arguments;
    if (given.delta && given.format == "gzip")
        return fail(ErrorKind::Usage, {}, "--delta needs --format pack");
    CompressOptions options{given.level, given.force, given.format == "pack" ? Compression::Pack : Compression::Gzip,
                            !given.yes};
    if (given.delta)
        options.compression = Compression::Delta;
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planCompress(given.paths, options, given.change, c.task); }, transcodeFields);
}

Result<int> restore(const Context& c)
{
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planRestore(c.arguments.paths, c.arguments.change, c.task); }, transcodeFields);
}

Result<int> orphans(const Context& c)
{
    const bool agreed = c.arguments.empty && c.arguments.yes;
    if (agreed)
        CAIRN_TRY(c.workspace.recover(c.arguments.paths, c.task));
    return carryOut(
        c, agreed, [&] { return c.workspace.planDropOrphans(c.arguments.paths, c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>& items) -> Json {
            return {{"items", listWithReasons(console, items)},
                    {"bytes", bytesOf(items)},
                    {"freed_bytes", plan.freedBytes}};
        });
}

Result<int> strip(const Context& c)
{
    const Arguments& given = c.arguments;
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planStrip(given.paths, given.force, given.permanent, given.change, c.task); },
        transcodeFields);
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
    if (!c.arguments.putBack.empty())
        return recoverAndCarryOut(
            c, [&] { return c.workspace.planPutBack(c.arguments.paths[0], c.arguments.putBack, c.task); }, itemFields);
    const bool agreed = c.arguments.empty && c.arguments.yes;
    if (agreed)
        CAIRN_TRY(c.workspace.recover(c.arguments.paths, c.task));
    return carryOut(
        c, agreed, [&] { return c.workspace.planEmptyTrash(c.arguments.paths[0], c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>& items) -> Json {
            Json list = listWithReasons(console, items);
            for (std::size_t i = 0; i < items.size(); ++i)
                list[i]["location"] = console.spell(items[i].output.empty() ? items[i].path : items[i].output);
            return {{"items", list}, {"bytes", bytesOf(items)}, {"freed_bytes", plan.freedBytes}};
        });
}

} // namespace cairn::cli
