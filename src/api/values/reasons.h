// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <set>

namespace cairn {

enum class Why {
    // These protect a checkpoint from every rule.
    Best,
    Newest,
    NewestSound,
    NewestResumable,
    Pinned,
    LinkTarget,
    Base,
    Copy,
    BeingWritten,
    Held,     ///< something is amiss in its run
    Unproven, ///< it is not known to be an earlier state of a training
    // These are the user's own rules.
    LastN,
    BestK,
    EveryN,
    Recent,
    Budget,
    Unranked,
    // These explain the rest.
    NoRule,
    Leftover,
    Damaged,
    Other,
    OutOfScope, ///< the user left it out
};

/// The protections that the user may override, by the names that do so: "best", "pinned".
const std::map<std::string, Why>& overridableProtections();

std::string_view overrideNameOf(Why protection);

struct Reason {
    Why why = Why::Other;
    std::string text;

    CAIRN_FIELDS(why, text)
};

std::string describe(const std::vector<Reason>& reasons);

/// What a plan does with one of its items.
enum class ItemAction {
    None, ///< it is kept or passed over
    Remove,
    Delete,
    Replace,
    Promote,
    Compress,
    Restore,
    Undo,
    Copy,
    PutBack,
    Move,
    Unlist,
    Rename,
    Pin,
    Unpin,
    Note,
    Rank,
    Mark,
    Strip,
    Write,
    Rewrite,
    Register,
    Upload,
    Evaluate,
    Shrink,
    Archive,
    Recall,
    Share,
};

/// "Put back"
std::string labelOf(ItemAction action);

constexpr bool takesAway(ItemAction action)
{
    return action == ItemAction::Remove || action == ItemAction::Delete || action == ItemAction::Replace;
}

/// A line of a plan, for people.
struct PlanItem {
    Path path;
    std::uint64_t bytes = 0;
    std::vector<Reason> reasons;
    Path output;                  ///< what it becomes, if anything
    std::uint64_t bytesAfter = 0; ///< of the output; an estimate until the plan is applied
    std::vector<Path> parts;      ///< every file or folder that it stands for; empty if that is only `path`
    ItemAction action = ItemAction::None;

    CAIRN_FIELDS(path, bytes, reasons, output, bytesAfter, parts, action)
};

/// The line for a checkpoint, with its companions.
PlanItem itemFor(const Checkpoint& checkpoint, std::vector<Reason> reasons);

std::vector<PlanItem> itemsWith(ItemAction action, const std::vector<PlanItem>& items);
/// Of the items of a prune, those that are neither shrunk nor archived.
std::vector<PlanItem> removedAmong(std::vector<PlanItem> items);
std::uint64_t bytesOf(const std::vector<PlanItem>& items);

std::uint64_t bytesAfterOf(const std::vector<PlanItem>& items);

} // namespace cairn
