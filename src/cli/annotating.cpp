// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

namespace cairn::cli {
namespace {

struct PinDocument {
    std::string path;
    bool pinned = false;
    OptionalText copy;
    std::vector<std::string> notes;

    CAIRN_FIELDS(path, pinned, copy, notes)
};

struct RankDocument {
    OptionalText metric;
    std::optional<Direction> mode;

    CAIRN_FIELDS(metric, mode)
};

struct MarkDocument {
    std::vector<SeriesDocument> series;

    CAIRN_FIELDS(series)
};

struct NoteDocument {
    std::string path;
    OptionalText note;

    CAIRN_FIELDS(path, note)
};

} // namespace

Result<int> pin(const Context& context, const PinArguments& arguments)
{
    const auto& [request, copies] = arguments;
    PinDocument document{.path = request.checkpoints[0], .pinned = request.pinned};
    const Preview plan = CAIRN_TRY(applyUnseen(context, request));
    if (copies) {
        const Preview copying = CAIRN_TRY(applyUnseen(context, KeepRequest{request.checkpoints}));
        document.notes = textsOf(copying.notes);
        for (const PlanItem& item : copying.skipped)
            document.notes.push_back(describe(item.reasons) + ".");
        if (!copying.items.empty())
            document.copy = context.console.spell(copying.items[0].output);
    } else {
        for (const Notice& notice : plan.notes)
            document.notes.push_back(notice.text
                                     + (notice.code == NoticeCode::TrainerIsLive ? " Add --copy to make one." : ""));
    }

    if (context.flags.json)
        context.console.writeJson(toJson(document));
    else
        context.console.line(fmt::format("{} is {}{}.", document.path, request.pinned ? "pinned" : "not pinned",
                                         document.copy ? ", and copied to " + *document.copy : ""));
    for (const std::string& text : document.notes)
        context.console.warn(text);
    return 0;
}

Result<int> rank(const Context& context, const RankRequest& request)
{
    const auto& [client, flags, console, task] = context;
    CAIRN_TRY(applyUnseen(context, request));
    const auto metric = CAIRN_TRY(client.ask(RunRequest{request.run, Depth::Deep}, task)).data.run.metric;
    if (flags.json)
        console.writeJson(toJson(metric ? RankDocument{metric->name, metric->direction} : RankDocument()));
    else if (metric)
        console.line(fmt::format("It ranks by {} ({}).", metric->name, enumName(metric->direction)));
    else
        console.line("It has no metric to rank by.");
    return 0;
}

Result<int> mark(const Context& context, const MarkRequest& request)
{
    const auto& [client, flags, console, task] = context;
    const Preview plan = CAIRN_TRY(applyUnseen(context, request));
    const Run run = CAIRN_TRY(client.ask(RunRequest{plan.items.at(0).path, Depth::Deep}, task)).data.run;
    std::set<std::string> names;
    for (const PlanItem& item : plan.items) {
        if (const Checkpoint* checkpoint = run.find(item.path))
            names.insert(checkpoint->series);
    }
    MarkDocument document;
    for (const std::string& name : names) {
        document.series.push_back(documentOf(name, run.evidence.at(name)));
        if (!flags.json)
            console.line(describe(name, run.evidence.at(name)));
    }
    if (flags.json)
        console.writeJson(toJson(document));
    return 0;
}

Result<int> note(const Context& context, const NoteArguments& arguments)
{
    const auto& [client, flags, console, task] = context;
    if (arguments.text)
        CAIRN_TRY(applyUnseen(context, NoteRequest{arguments.checkpoint, *arguments.text}));
    const std::string text = CAIRN_TRY(client.ask(CheckpointRequest{arguments.checkpoint}, task)).note;
    if (flags.json) {
        console.writeJson(toJson(NoteDocument{.path = arguments.checkpoint, .note = unlessEmpty(text)}));
    } else if (!text.empty()) {
        for (const std::string_view line : split(text, '\n'))
            console.line(line);
    }
    return 0;
}

} // namespace cairn::cli
