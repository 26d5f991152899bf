// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/commands.h"
#include "cli/documents.h"

namespace cairn::cli {

/// The members of a verb's JSON that are its own. `items` are the plan's, or those that changed if it was applied.
using Fields = Json (*)(const Console&, const Preview&, const std::vector<PlanItem>& items);

Items documentsOf(const Console& console, const std::vector<PlanItem>& items);

/// The same with the `output` of each.
Items movedDocumentsOf(const Console& console, const std::vector<PlanItem>& items);
std::vector<TranscodedDocument> transcodedDocumentsOf(const Console& console, const std::vector<PlanItem>& items);

/// The members that the JSON of every change has.
Json changeFields(const Console& console, const Preview& plan, const Outcome& outcome, bool wasApplied);

/// Prints the plan of a change and, if the user agreed, applies it.
Result<int> carryOut(const Context& context, Change change, bool agreed, Fields fields);
/// Prints what a plan did, or would do. `more` joins its JSON.
Result<int> report(const Context& context, const Preview& plan, const Outcome& outcome, bool wasApplied, Fields fields,
                   const Json& more = Json::object());
/// Exports from another machine to a folder on this one.
Result<int> exportAndDownload(const Context& context, ExportRequest request, Fields fields);
/// For the verbs that act at once, and do not show their plan.
Result<Preview> applyUnseen(const Context& context, Change change);

/// For a plan that removes checkpoints, or shrinks or archives them in place of that.
Json removalFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items);
/// For a plan whose items go for good, or give up their space.
Json deletionFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items);
/// As carryOut(), for a change to one checkpoint. If that is archived it is recalled first; without the user's
/// agreement, only that plan can be shown.
Result<int> carryOutOnRecalled(const Context& context, Path& checkpoint, const std::function<Change()>& change,
                               Fields fields);

/// For a plan that turns files into others.
Json transcodeFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items);

} // namespace cairn::cli
