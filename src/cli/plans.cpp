// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/plans.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/submitting.h"
#include "cli/table.h"

namespace cairn::cli {
namespace {

struct SkippedDocument {
    std::string path;
    std::string reason;

    CAIRN_FIELDS(path, reason)
};

/// What every change prints beside its own members.
struct ChangeDocument {
    bool applied = false;
    std::vector<std::string> notes;
    std::vector<SkippedDocument> skipped;
    Omissible<ProblemDocument> error;

    CAIRN_FIELDS(applied, notes, skipped, error)
};

struct EstimateDocument {
    std::uint64_t bytesBefore = 0;
    std::uint64_t bytesAfter = 0;
    bool trainerCanOpen = false;

    CAIRN_FIELDS(bytesBefore, bytesAfter, trainerCanOpen)
};

struct TranscodingDocument {
    std::vector<TranscodedDocument> items;
    std::uint64_t bytesBefore = 0;
    std::uint64_t bytesAfter = 0;
    Omissible<std::map<std::string, EstimateDocument>> estimates;

    Omissible<Compression> recommended;

    CAIRN_FIELDS(items, bytesBefore, bytesAfter, estimates, recommended)
};

ChangeDocument documentOf(const Console& console, const Preview& plan, const Outcome& outcome, bool wasApplied)
{
    const bool failedOutright = outcome.error && outcome.items.empty();
    ChangeDocument document{.applied = wasApplied && !failedOutright, .notes = textsOf(plan.notes)};
    std::ranges::move(textsOf(outcome.warnings), std::back_inserter(document.notes));
    for (const PlanItem& item : outcome.skipped)
        document.skipped.push_back({console.spell(item.path), describe(item.reasons)});
    if (outcome.error)
        document.error = console.documentOf(*outcome.error);
    return document;
}

std::vector<std::string> partsOf(const Console& console, const PlanItem& item)
{
    std::vector<std::string> parts;
    for (const Path& part : item.parts.empty() ? std::vector{item.path} : item.parts)
        parts.push_back(console.spell(part));
    return parts;
}

void printPlan(Console& console, const Preview& plan, const std::vector<PlanItem>& items,
               const std::vector<PlanItem>& skipped)
{
    for (const Notice& note : plan.notes)
        console.line(note.text);
    Table table({"", "PATH", ">SIZE", ">AFTER", ""});
    const auto add = [&](std::string_view verb, const PlanItem& item) {
        std::string why = describe(item.reasons);
        if (item.action == ItemAction::Archive)
            why += (why.empty() ? "to " : "; to ") + console.spell(item.output);
        if (!item.output.empty() && plan.operation == Operation::Promote)
            why += ": " + console.spell(item.output);
        table.add({std::string(verb), console.spell(item.path), formatBytes(item.bytes),
                   item.bytesAfter > 0 && item.action != ItemAction::Archive ? formatBytes(item.bytesAfter) : "", why});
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
        add(lowered(labelOf(item.action)), item);
    if (const std::string text = table.text(); !text.empty())
        console.write((plan.notes.empty() ? "" : "\n") + text + "\n");
    const auto& details = plan.detailsAs<CompressDetails>();
    Table ways({"FORMAT", "", ""});
    for (const CompressionEstimate& estimate : details.estimates)
        ways.add({std::string(nameOf(estimate.compression)), describeSaving(estimate),
                  std::string(describeAccess(estimate.compression, details))});
    if (!details.estimates.empty())
        console.write(fmt::format("{}Recommended: {}, since {}.\n\n", ways.text(), nameOf(details.recommended),
                                  details.whyRecommended));
}

std::string howToApply(const Preview& plan)
{
    if (plan.operation == Operation::EmptyTrash)
        return "Add --empty --yes to do so.";
    if (plan.operation == Operation::DropOrphans)
        return "Add --delete --yes to do so.";
    std::vector<std::string> names;
    for (const Why why : plan.overrides)
        names.emplace_back(overrideNameOf(why));
    std::string force = plan.refusal ? "--force " : "";
    if (plan.refusal && !plan.refusal->path.empty() && plan.operation == Operation::Prune)
        force += join(names, ",") + " ";
    return fmt::format("Add {}--yes to do so{}.", force,
                       plan.mayBePermanent && !plan.permanent ? ", and --permanent to bypass the trash" : "");
}

} // namespace

Items documentsOf(const Console& console, const std::vector<PlanItem>& items)
{
    Items documents;
    for (const PlanItem& item : items) {
        documents.push_back({.path = console.spell(item.path), .bytes = item.bytes, .parts = partsOf(console, item)});
        for (const Reason& reason : item.reasons)
            documents.back().reasons.push_back(reason.text);
    }
    return documents;
}

Items movedDocumentsOf(const Console& console, const std::vector<PlanItem>& items)
{
    Items documents = documentsOf(console, items);
    for (std::size_t i = 0; i < items.size(); ++i)
        documents[i].output.emplace(items[i].output.empty() ? OptionalText() : console.spell(items[i].output));
    return documents;
}

std::vector<TranscodedDocument> transcodedDocumentsOf(const Console& console, const std::vector<PlanItem>& items)
{
    std::vector<TranscodedDocument> documents;
    documents.reserve(items.size());
    for (const PlanItem& item : items)
        documents.push_back({.path = console.spell(item.path),
                             .output = console.spell(item.output),
                             .bytesBefore = item.bytes,
                             .bytesAfter = item.bytesAfter,
                             .parts = partsOf(console, item)});
    return documents;
}

Json transcodeFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    TranscodingDocument document{.items = transcodedDocumentsOf(console, items),
                                 .bytesBefore = bytesOf(items),
                                 .bytesAfter = bytesAfterOf(items)};
    std::map<std::string, EstimateDocument> estimates;
    for (const auto& [way, before, after] : plan.detailsAs<CompressDetails>().estimates)
        estimates[enumName(way)] = {.bytesBefore = before,
                                    .bytesAfter = after,
                                    .trainerCanOpen =
                                        way == Compression::Gzip && plan.detailsAs<CompressDetails>().trainerOpensGzip};
    if (!estimates.empty()) {
        document.estimates = std::move(estimates);
        document.recommended = plan.detailsAs<CompressDetails>().recommended;
    }
    return toJson(document);
}

Json changeFields(const Console& console, const Preview& plan, const Outcome& outcome, bool wasApplied)
{
    return toJson(documentOf(console, plan, outcome, wasApplied));
}

namespace {

/// A plain path looks like one of this machine.
void sayWhereTheArchiveIs(const Context& context, const Change& change)
{
    std::string target;
    if (const auto* archive = std::get_if<ArchiveRequest>(&change))
        target = archive->target;
    if (const auto* prune = std::get_if<PruneRequest>(&change))
        target = prune->rules.archiveTo;
    if (const std::string origin = context.flags.origin(); !origin.empty() && target.starts_with('/'))
        context.console.warn(fmt::format("The archive {} is on {}, not on this machine.", target, hostOf(origin)));
}

Result<int> carryOutThroughSlurm(const Context& context, const PlanRequest& request, Fields fields)
{
    const Submission submission = CAIRN_TRY(submit(context, request));
    const Preview& plan = submission.draft.preview;
    if (submission.report)
        return report(context, plan, submission.report->outcome, true, fields, submission.fields());

    const Outcome unchanged{
        .items = plan.items, .skipped = plan.skipped, .error = request.dryRun ? std::nullopt : plan.refusal};
    const bool isAllDone = !request.dryRun && !plan.changesAnything;
    Json json = fields(context.console, plan, plan.items);
    json.update(changeFields(context.console, plan, unchanged, isAllDone));
    if (!context.flags.json)
        printPlan(context.console, plan, plan.items, plan.skipped);
    return announce(context, submission, std::move(json));
}

} // namespace

Result<int> carryOut(const Context& context, Change change, bool agreed, Fields fields)
{
    const auto& [client, flags, console, task] = context;
    const PlanRequest request{.change = std::move(change), .settings = flags.settings, .dryRun = !agreed};
    sayWhereTheArchiveIs(context, request.change);
    if (flags.slurm.submits)
        return carryOutThroughSlurm(context, request, fields);
    const Preview plan = CAIRN_TRY(client.ask(request, task));
    const bool applies = agreed && !plan.refusal;
    Outcome outcome{.items = plan.items, .skipped = plan.skipped, .error = agreed ? plan.refusal : std::nullopt};
    if (applies)
        outcome = CAIRN_TRY(client.ask(ApplyRequest{.plan = plan.id, .rechecks = false}, task));
    return report(context, plan, outcome, applies, fields);
}

Result<int> report(const Context& context, const Preview& plan, const Outcome& outcome, bool wasApplied, Fields fields,
                   const Json& more)
{
    Console& console = context.console;

    if (context.flags.json) {
        Json json = fields(console, plan, outcome.items);
        json.update(changeFields(console, plan, outcome, wasApplied));
        json.update(more);
        console.writeJson(json);
    } else {
        printPlan(console, plan, outcome.items, outcome.skipped);
        console.line(wasApplied && plan.changesAnything ? outcome.summary : plan.summary);
        for (const Notice& warning : outcome.warnings)
            console.line(warning.text);
        if (!wasApplied && plan.changesAnything)
            console.line("Nothing was changed. " + howToApply(plan));
    }
    if (outcome.error)
        console.warn(*outcome.error);
    return outcome.error ? 1 : 0;
}

namespace {

/// Has the members of a promotion and of an export, as far as they are known before the recall.
struct RecallingFirstDocument {
    std::string source;
    OptionalText destination;
    OptionalText output;
    Items remove;
    Items items;
    Items recall;

    CAIRN_FIELDS(source, destination, output, remove, items, recall)
};

Json recallingFirstFields(const Console& console, const Preview&, const std::vector<PlanItem>& items)
{
    return toJson(RecallingFirstDocument{.source = items.empty() ? "" : console.spell(items[0].path),
                                         .recall = documentsOf(console, items)});
}

} // namespace

Result<int> carryOutOnRecalled(const Context& context, Path& checkpoint, const std::function<Change()>& change,
                               Fields fields)
{
    const bool isThere = context.client.ask(LocateRequest{checkpoint}, context.task).has_value();
    const auto found = isThere ? Result<Checkpoint>() : context.client.ask(CheckpointRequest{checkpoint}, context.task);
    if (!found || found->archived.empty())
        return carryOut(context, change(), context.flags.yes, fields);

    const RecallRequest request{.paths = {found->path}};
    context.console.warn(fmt::format("{} is archived, so it is recalled first.", checkpoint.native()));
    if (!context.flags.yes) {
        context.console.warn("This plan shows only that. Recall it to see the rest.");
        return carryOut(context, request, false, recallingFirstFields);
    }
    CAIRN_TRY(applyUnseen(context, request));
    checkpoint = found->path;
    return carryOut(context, change(), true, fields);
}

Result<Preview> applyUnseen(const Context& context, Change change)
{
    Preview plan = CAIRN_TRY(context.client.ask(PlanRequest{std::move(change), context.flags.settings}, context.task));
    const Outcome outcome = CAIRN_TRY(context.client.ask(ApplyRequest{plan.id}, context.task));
    if (outcome.error)
        return Failure(*outcome.error);
    return plan;
}

} // namespace cairn::cli
