// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/summary.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

std::string amount(const std::vector<PlanItem>& items, std::string_view noun)
{
    return fmt::format("{} ({})", countOf(items.size(), noun), formatBytes(bytesOf(items)));
}

std::string saving(const std::vector<PlanItem>& items)
{
    return describeSaved(bytesOf(items), bytesAfterOf(items));
}

std::string nothingToDo(Operation operation)
{
    if (operation == Operation::EmptyTrash)
        return "The trash is empty.";
    if (operation == Operation::DropOrphans)
        return "No packed data has lost its checkpoint.";
    if (operation == Operation::Reflink)
        return "There are no duplicates whose blocks could be shared.";
    const bool converts = operation == Operation::Increment || operation == Operation::StandAlone;
    return fmt::format("There is nothing to {}.", converts ? "convert" : replaceAll(nameOf(operation), "-", " "));
}

/// What a plan that makes new checkpoints does, or has done.
std::string summarizeDerived(const Plan& plan, const std::vector<PlanItem>& items, bool isDone)
{
    const auto verb = [&](std::string_view present, std::string_view past) { return isDone ? past : present; };
    if (items.empty())
        return nothingToDo(plan.operation);
    const std::string first = nameOf(items[0].path);
    switch (plan.operation) {
    case Operation::Export:
        return fmt::format("{} {} into {}/.", verb("Exports", "Exported"), amount(items, "file"),
                           nameOf(items[0].path.parent_path()));
    case Operation::Average:
        return fmt::format("{} {} into {}.", verb("Averages", "Averaged"), countOf(plan.keep.size(), "checkpoint"),
                           first);
    case Operation::Increment:
        return fmt::format("{} {} incremental, saving {}{}.", verb("Makes", "Made"),
                           countOf(items.size(), "checkpoint"), saving(items),
                           plan.permanent ? "" : " once the trash is emptied");
    case Operation::StandAlone:
        return fmt::format("{} {} stand alone.", verb("Makes", "Made"), countOf(items.size(), "checkpoint"));
    case Operation::Register:
        return fmt::format(
            "{} it as {}{}.", verb("Registers", "Registered"), first,
            items.size() > 1 ? fmt::format(", and {} out {}", verb("rotates", "rotated"), items.size() - 1) : "");
    default:
        return fmt::format("{} {} as {} in run {}.", verb("Publishes", "Published"), first,
                           plan.detailsAs<PublishDetails>().publication.artifact,
                           plan.detailsAs<PublishDetails>().publication.runId);
    }
}

/// What a plan does that shrinks or archives some of its items, and may remove others.
std::string summarizeGentle(const Plan& plan, const std::vector<PlanItem>& items, bool isDone)
{
    const auto verb = [&](std::string_view present, std::string_view past) { return isDone ? past : present; };
    const bool shrinks = plan.operation == Operation::Shrink;
    const ItemAction action = shrinks ? ItemAction::Shrink : ItemAction::Archive;
    const std::vector<PlanItem> spared = itemsWith(action, items);
    const std::vector<PlanItem> removed = removedAmong(items);

    std::string text = fmt::format("{} {}", shrinks ? verb("Shrinks", "Shrank") : verb("Archives", "Archived"),
                                   amount(spared, "checkpoint"));
    if (shrinks)
        text += fmt::format(" to {}{}", verb("about ", ""), formatBytes(bytesAfterOf(spared)));
    if (!removed.empty())
        text += fmt::format(", and {} {}", verb("removes", "removed"), amount(removed, "item"));
    if (items.size() != plan.items.size())
        return text + '.';
    if (!plan.permanent && shrinks)
        return fmt::format("{}. Emptying the trash {}frees about {}.", text, verb("then ", ""),
                           formatBytes(plan.freedBytes));
    const std::string_view when = plan.permanent || removed.empty() ? "" : " once the trash is emptied";
    return fmt::format("{}, {} {}{}{}.", text, verb("which frees", "freeing"), shrinks ? "about " : "",
                       formatBytes(plan.freedBytes), when);
}

std::string summarizeEvaluations(const std::vector<Evaluation>& results)
{
    const auto failed =
        std::size_t(std::ranges::count_if(results, [](const Evaluation& result) { return result.error.has_value(); }));
    if (failed == 0)
        return fmt::format("Evaluated {}.", countOf(results.size(), "checkpoint"));
    return fmt::format("The evaluation failed for {} of {}.", failed, countOf(results.size(), "checkpoint"));
}

std::string summarizeIntent(const Plan& plan)
{
    if (plan.isEmpty())
        return nothingToDo(plan.operation);
    switch (plan.operation) {
    default:
        return summarizeDerived(plan, plan.items, false);
    case Operation::Prune:
        if (plan.permanent)
            return fmt::format("Deletes {} for good, which frees {}.", countOf(plan.items.size(), "item"),
                               formatBytes(plan.freedBytes));
        return fmt::format("Moves {} to the trash. Emptying it then frees {}.", countOf(plan.items.size(), "item"),
                           formatBytes(plan.freedBytes));
    case Operation::Promote:
        return fmt::format("Makes {} the best, with a copy in {}.", nameOf(plan.items[0].path),
                           nameOf(plan.items[0].output));
    case Operation::Compress:
        return fmt::format("Compresses {}, saving about {}.", amount(plan.items, "file"), saving(plan.items));
    case Operation::Restore:
        return fmt::format("Unpacks {} to about {}.", amount(plan.items, "file"),
                           formatBytes(bytesAfterOf(plan.items)));
    case Operation::Undo:
        return fmt::format("Takes back the {}, which changed {}.", nounFor(plan.detailsAs<UndoDetails>().operation),
                           countOf(plan.items.size(), "item"));
    case Operation::EmptyTrash:
        return fmt::format("Emptying the trash deletes {} for good, which frees {}.",
                           countOf(plan.items.size(), "item"), formatBytes(plan.freedBytes));
    case Operation::DropOrphans:
        return fmt::format("Deletes {} for good, which frees {}.", countOf(plan.items.size(), "pack"),
                           formatBytes(plan.freedBytes));
    case Operation::Keep:
        return fmt::format("Copies {} out of the trainer's reach.", amount(plan.items, "checkpoint"));
    case Operation::PutBack:
        return fmt::format("Brings {} back from the trash.", amount(plan.items, "item"));
    case Operation::Repair:
        return fmt::format("Makes {}.", countOf(plan.items.size(), "repair"));
    case Operation::Evaluate:
        return fmt::format("Runs the command on {}.", countOf(plan.items.size(), "checkpoint"));
    case Operation::Shrink:
    case Operation::Archive:
        return summarizeGentle(plan, plan.items, false);
    case Operation::Recall:
        return fmt::format("Recalls {}.", amount(plan.items, "checkpoint"));
    case Operation::Reflink:
        return fmt::format("Makes {} share the blocks of another, which frees {}.", countOf(plan.items.size(), "file"),
                           formatBytes(plan.freedBytes));
    case Operation::Note:
        return "Changes a note.";
    case Operation::Rank:
        return "Changes the ranking.";
    case Operation::Mark:
        return "Changes what a series is taken to be.";
    case Operation::Strip:
        return fmt::format("Strips {}, saving {}{}.", amount(plan.items, "checkpoint"), saving(plan.items),
                           plan.permanent ? "" : " once the trash is emptied");
    case Operation::Pin:
    case Operation::Unpin:
        break;
    }
    return fmt::format("{} {}.", plan.operation == Operation::Pin ? "Pins" : "Unpins",
                       countOf(plan.items.size(), "checkpoint"));
}

ItemAction actionOn(const Plan& plan, const PlanItem& item)
{
    switch (plan.operation) {
    case Operation::Recall:
        return ItemAction::Recall;
    case Operation::Reflink:
        return ItemAction::Share;
    case Operation::Shrink:
    case Operation::Archive:
    case Operation::Prune:
        return plan.permanent ? ItemAction::Delete : ItemAction::Remove;
    case Operation::Promote:
        return item.output.empty() ? ItemAction::Replace : ItemAction::Promote;
    case Operation::Compress:
        return ItemAction::Compress;
    case Operation::Restore:
        return ItemAction::Restore;
    case Operation::Undo:
        return ItemAction::Undo;
    case Operation::EmptyTrash:
    case Operation::DropOrphans:
        return ItemAction::Delete;
    case Operation::Keep:
        return ItemAction::Copy;
    case Operation::PutBack:
        return ItemAction::PutBack;
    case Operation::Repair:
        if (item.reasons.front().why == Why::Damaged)
            return plan.permanent ? ItemAction::Delete : ItemAction::Remove;
        if (item.reasons.front().why == Why::Pinned)
            return ItemAction::Pin;
        if (item.reasons.front().why == Why::Held)
            return ItemAction::Move;
        return item.output.empty() ? ItemAction::Unlist : ItemAction::Rename;
    case Operation::Note:
        return ItemAction::Note;
    case Operation::Rank:
        return ItemAction::Rank;
    case Operation::Mark:
        return ItemAction::Mark;
    case Operation::Strip:
        return ItemAction::Strip;
    case Operation::Export:
    case Operation::Average:
        return ItemAction::Write;
    case Operation::Increment:
    case Operation::StandAlone:
        return ItemAction::Rewrite;
    case Operation::Register:
        if (item.reasons.front().why == Why::Copy)
            return ItemAction::Register;
        return plan.permanent ? ItemAction::Delete : ItemAction::Remove;
    case Operation::Publish:
        return ItemAction::Upload;
    case Operation::Evaluate:
        return ItemAction::Evaluate;
    case Operation::Pin:
        return ItemAction::Pin;
    case Operation::Unpin:
        break;
    }
    return ItemAction::Unpin;
}

} // namespace

void describePlan(Plan& plan)
{
    plan.summary = summarizeIntent(plan);
    plan.changesAnything = !plan.isEmpty();
    plan.mayBePermanent = plan.removes();
    std::set<Path> homes;
    for (const RunChange* change : plan.allChanges())
        homes.insert(change->run);
    plan.homes.assign(homes.begin(), homes.end());
    for (PlanItem& item : plan.items)
        item.action = item.action == ItemAction::None ? actionOn(plan, item) : item.action;
    for (Plan& part : plan.parts)
        describePlan(part);
}

std::string summarize(const Plan& plan, const Outcome& outcome)
{
    const std::vector<PlanItem>& items = outcome.items;
    if (plan.isEmpty() && !plan.changesAnything && !onlyAnnotates(plan.operation))
        return nothingToDo(plan.operation);
    if (items.empty() && outcome.error) {
        const bool hasBegun = !outcome.id.empty();
        const bool rollsBack = plan.operation != Operation::Undo && plan.operation != Operation::EmptyTrash
                               && plan.operation != Operation::Reflink;
        return hasBegun && !rollsBack ? "It did not finish." : "Nothing was changed.";
    }
    switch (plan.operation) {
    default:
        return summarizeDerived(plan, items, true);
    case Operation::Prune:
        if (outcome.error) // only some of the runs were changed
            return fmt::format("{} {}.", plan.permanent ? "Deleted" : "Moved to the trash:", amount(items, "item"));
        if (plan.permanent)
            return fmt::format("Deleted {} for good, freeing {}.", countOf(items.size(), "item"),
                               formatBytes(plan.freedBytes));
        return fmt::format("Moved {} to the trash. Emptying it frees {}.", countOf(items.size(), "item"),
                           formatBytes(plan.freedBytes));
    case Operation::Promote:
        return fmt::format("{} is now the best, with a copy in {}.", nameOf(plan.items[0].path),
                           nameOf(plan.items[0].output));
    case Operation::Compress:
        return fmt::format("Compressed {}, saving {}.", countOf(items.size(), "file"), saving(items));
    case Operation::Restore:
        return fmt::format("Restored {}.", countOf(items.size(), "file"));
    case Operation::Undo:
        return fmt::format("The {} was undone.", nounFor(plan.detailsAs<UndoDetails>().operation));
    case Operation::EmptyTrash:
        return fmt::format("Deleted {} from the trash, freeing {}.", countOf(items.size(), "item"),
                           formatBytes(plan.freedBytes));
    case Operation::DropOrphans:
        return fmt::format("Deleted {} for good, freeing {}.", countOf(items.size(), "pack"),
                           formatBytes(plan.freedBytes));
    case Operation::Keep:
        return fmt::format("Copied {} out of the trainer's reach.", countOf(items.size(), "checkpoint"));
    case Operation::PutBack:
        return fmt::format("Brought {} back from the trash.", countOf(items.size(), "item"));
    case Operation::Repair:
        return fmt::format("Made {}.", countOf(items.size(), "repair"));
    case Operation::Evaluate:
        return summarizeEvaluations(outcome.evaluations);
    case Operation::Shrink:
    case Operation::Archive:
        return summarizeGentle(plan, items, true);
    case Operation::Recall:
        return fmt::format("Recalled {}.", amount(items, "checkpoint"));
    case Operation::Reflink:
        return fmt::format("Shared the blocks of {}, freeing {}.", countOf(items.size(), "file"),
                           formatBytes(plan.freedBytes));
    case Operation::Note:
        return "The note was saved.";
    case Operation::Rank:
        return "The run remembers how to rank its checkpoints.";
    case Operation::Mark:
        return "The run remembers what the series is.";
    case Operation::Strip:
        return fmt::format("Stripped {}, saving {}{}.", countOf(items.size(), "checkpoint"), saving(items),
                           plan.permanent ? "" : " once the trash is emptied");
    case Operation::Pin:
    case Operation::Unpin:
        break;
    }
    return fmt::format("{} {}.", plan.operation == Operation::Pin ? "Pinned" : "Unpinned",
                       countOf(items.size(), "checkpoint"));
}

std::string summarizePart(const Preview& preview, const Outcome& outcome)
{
    Plan plan;
    static_cast<Preview&>(plan) = preview;
    if (outcome.items.size() != plan.items.size())
        plan.freedBytes = std::min(plan.freedBytes, bytesOf(outcome.items));
    return summarize(plan, outcome);
}

} // namespace cairn
