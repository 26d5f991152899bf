// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace cairn::cli {
namespace {

/// These verbs act at once, so they apply their plan without showing it.
Result<Plan> applied(const Context& context, Result<Plan> plan)
{
    if (const auto error = plan ? context.workspace.apply(*plan, context.task).error : std::nullopt)
        return Failure(*error);
    return plan;
}

Result<int> setPinned(const Context& context, bool pinned)
{
    const auto& [workspace, arguments, console, task] = context;
    const std::string path = arguments.paths[0];
    CAIRN_TRY(workspace.recover(arguments.paths, task));
    const Plan plan = CAIRN_TRY(applied(context, workspace.planPin(arguments.paths, pinned, arguments.change, task)));
    const Plan copy = arguments.copy
                          ? CAIRN_TRY(applied(context, workspace.planKeep(arguments.paths, arguments.change, task)))
                          : Plan();
    std::vector<std::string> notes;
    for (const std::string& text : arguments.copy ? std::vector<std::string>() : plan.notes)
        notes.push_back(text + " Add --copy to make one.");
    std::ranges::copy(copy.notes, std::back_inserter(notes));
    for (const PlanItem& item : copy.skipped)
        notes.push_back(describe(item.reasons) + ".");
    const std::string output = copy.items.empty() ? "" : console.spell(copy.items[0].output);

    if (arguments.json)
        console.writeJson(
            {{"path", path}, {"pinned", pinned}, {"copy", output.empty() ? Json() : Json(output)}, {"notes", notes}});
    else
        console.line(fmt::format("{} is {}{}.", path, pinned ? "pinned" : "not pinned",
                                 output.empty() ? "" : ", and copied to " + output));
    for (const std::string& text : notes)
        console.warn(text);
    return 0;
}

} // namespace

Result<int> pin(const Context& context)
{
    return setPinned(context, true);
}

Result<int> unpin(const Context& context)
{
    return setPinned(context, false);
}

Result<int> rank(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    CAIRN_TRY(workspace.recover(arguments.paths, task));
    CAIRN_TRY(applied(context, workspace.planRank(arguments.paths[0], arguments.rules.metric, task)));
    const auto metric = CAIRN_TRY(workspace.run(arguments.paths[0], Depth::Deep, task)).run.metric;
    const std::string mode = metric && metric->direction == Direction::Max ? "max" : "min";
    if (arguments.json)
        console.writeJson({{"metric", metric ? Json(metric->name) : Json()}, {"mode", metric ? Json(mode) : Json()}});
    else
        console.line(metric ? fmt::format("It ranks by {} ({}).", metric->name, mode) : "It has no metric to rank by.");
    return 0;
}

Result<int> mark(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    const auto areSaves = arguments.mark == "auto" ? std::nullopt : std::optional(arguments.mark == "saves");
    CAIRN_TRY(workspace.recover(arguments.paths, task));
    const Plan plan = CAIRN_TRY(applied(context, workspace.planMark(arguments.paths, areSaves, task)));
    const Run run = CAIRN_TRY(workspace.run(plan.items.at(0).path, Depth::Deep, task)).run;
    std::set<std::string> names;
    for (const PlanItem& item : plan.items) {
        if (const Checkpoint* checkpoint = run.find(item.path))
            names.insert(checkpoint->series);
    }
    Json list = Json::array();
    for (const std::string& name : names) {
        list.push_back(toJson(name, run.evidence.at(name)));
        if (!arguments.json)
            console.line(describe(name, run.evidence.at(name)));
    }
    if (arguments.json)
        console.writeJson({{"series", list}});
    return 0;
}

Result<int> note(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    if (arguments.note) {
        CAIRN_TRY(workspace.recover(arguments.paths, task));
        CAIRN_TRY(applied(context, workspace.planNote(arguments.paths[0], *arguments.note, task)));
    }
    const std::string text = CAIRN_TRY(workspace.checkpoint(arguments.paths[0], task)).note;
    if (arguments.json)
        console.writeJson({{"path", arguments.paths[0].native()}, {"note", text.empty() ? Json() : Json(text)}});
    for (const std::string_view line :
         arguments.json || text.empty() ? std::vector<std::string_view>() : split(text, '\n'))
        console.line(line);
    return 0;
}

} // namespace cairn::cli
