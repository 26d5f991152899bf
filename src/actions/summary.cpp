// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/summary.h"

#include "base/text.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

std::string amount(const std::vector<PlanItem>& items, std::string_view noun)
{
    return fmt::format("{} ({})", countOf(items.size(), noun), formatBytes(bytesOf(items)));
}

std::string saving(std::uint64_t before, std::uint64_t after)
{
    const std::uint64_t saved = before - std::min(before, after);
    return fmt::format("{} ({:.1f}%)", formatBytes(saved), before == 0 ? 0 : 100 * double(saved) / double(before));
}

std::string saving(const std::vector<PlanItem>& items)
{
    return saving(bytesOf(items), bytesAfterOf(items));
}

/// What a plan that makes new checkpoints does, or has done.
std::string summarizeDerived(const Plan& plan, const std::vector<PlanItem>& items, bool isDone)
{
    const auto verb = [&](std::string_view present, std::string_view past) { return isDone ? past : present; };
    const std::string first = nameOf(items.at(0).path);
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
        return fmt::format("{} {} as {} in run {}.", verb("Publishes", "Published"), first, plan.publication.artifact,
                           plan.publication.runId);
    }
}

std::string nothingToDo(Operation operation)
{
    if (operation == Operation::EmptyTrash)
        return "The trash is empty.";
    if (operation == Operation::DropOrphans)
        return "No packed data has lost its checkpoint.";
    const bool converts = operation == Operation::Increment || operation == Operation::StandAlone;
    return fmt::format("There is nothing to {}.", converts ? "convert" : replaceAll(nameOf(operation), "-", " "));
}

} // namespace

std::string summarize(const Plan& plan)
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
        return fmt::format("Takes back the {}, which changed {}.", nounFor(plan.undone),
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

std::string summarize(const Plan& plan, const Outcome& outcome)
{
    const std::vector<PlanItem>& items = outcome.items;
    if (items.empty() && outcome.error)
        return plan.operation == Operation::Undo || plan.operation == Operation::EmptyTrash ? "It did not finish."
                                                                                            : "Nothing was changed.";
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
        return fmt::format("The {} was undone.", nounFor(plan.undone));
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

std::string describeSaving(const CompressionEstimate& estimate)
{
    return "saves about " + saving(estimate.bytes, estimate.bytesAfter);
}

std::string_view describeAccess(Compression compression)
{
    if (compression == Compression::Gzip)
        return "a trainer can open it directly, through gzip.open";
    return compression == Compression::Pack ? "a trainer needs it restored first"
                                            : "a trainer needs it restored first, and it must stay in its run";
}

std::string_view verbFor(const Plan& plan, const PlanItem& item)
{
    switch (plan.operation) {
    case Operation::Prune:
        return plan.permanent ? "Delete" : "Remove";
    case Operation::Promote:
        return item.output.empty() ? "Replace" : "Promote";
    case Operation::Compress:
        return "Compress";
    case Operation::Restore:
        return "Restore";
    case Operation::Undo:
        return "Undo";
    case Operation::EmptyTrash:
    case Operation::DropOrphans:
        return "Delete";
    case Operation::Keep:
        return "Copy";
    case Operation::PutBack:
        return "Put back";
    case Operation::Repair:
        if (item.reasons.front().why == Why::Damaged)
            return plan.permanent ? "Delete" : "Remove";
        if (item.reasons.front().why == Why::Pinned)
            return "Pin";
        if (item.reasons.front().why == Why::Held)
            return "Move";
        return item.output.empty() ? "Unlist" : "Rename";
    case Operation::Note:
        return "Note";
    case Operation::Rank:
        return "Rank";
    case Operation::Mark:
        return "Mark";
    case Operation::Strip:
        return "Strip";
    case Operation::Export:
    case Operation::Average:
        return "Write";
    case Operation::Increment:
    case Operation::StandAlone:
        return "Rewrite";
    case Operation::Register:
        if (item.reasons.front().why == Why::Copy)
            return "Register";
        return plan.permanent ? "Delete" : "Remove";
    case Operation::Publish:
        return "Upload";
    case Operation::Pin:
        return "Pin";
    case Operation::Unpin:
        break;
    }
    return "Unpin";
}

std::vector<PlanItem> passedOver(const Plan& plan, const std::vector<PlanItem>& skipped)
{
    std::set<Path> kept;
    for (const PlanItem& item : plan.keep)
        kept.insert(item.path);
    std::vector<PlanItem> rest;
    std::ranges::copy_if(skipped, std::back_inserter(rest),
                         [&](const PlanItem& item) { return !kept.contains(item.path); });
    return rest;
}

} // namespace cairn
