// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>

namespace cairn::cli {
namespace {

struct RemovalDocument {
    Items keep;
    Items remove;
    std::vector<TranscodedDocument> shrink;
    Items archive;
    std::uint64_t freedBytes = 0;
    std::uint64_t trashedBytes = 0;
    std::uint64_t shortBytes = 0;
    std::vector<std::string> overrides;
    bool permanent = false;

    CAIRN_FIELDS(keep, remove, shrink, archive, freedBytes, trashedBytes, shortBytes, overrides, permanent)
};

struct ListDocument {
    Items items;
    std::uint64_t bytes = 0;
    Omissible<std::uint64_t> freedBytes;

    CAIRN_FIELDS(items, bytes, freedBytes)
};

struct PromotedDocument {
    std::string source;
    std::string destination;
    Items remove;

    CAIRN_FIELDS(source, destination, remove)
};

struct UndoDocument {
    Operation operation = Operation::Prune;
    std::string id;
    Items items;

    CAIRN_FIELDS(operation, id, items)
};

Json movingFields(const Console& console, const Preview&, const std::vector<PlanItem>& items)
{
    return toJson(ListDocument{.items = movedDocumentsOf(console, items), .bytes = bytesOf(items)});
}

Json promotionFields(const Console& console, const Preview& plan, const std::vector<PlanItem>&)
{
    if (plan.items.empty()) // only a server that is not Cairn says so
        return toJson(PromotedDocument());
    return toJson(PromotedDocument{.source = console.spell(plan.items[0].path),
                                   .destination = console.spell(plan.items[0].output),
                                   .remove = documentsOf(console, {plan.items.begin() + 1, plan.items.end()})});
}

Json undoFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    const auto& undone = plan.detailsAs<UndoDetails>();
    return toJson(UndoDocument{.operation = undone.operation, .id = undone.id, .items = documentsOf(console, items)});
}

} // namespace

Json removalFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    // After a failure, only some of the runs have changed.
    const bool isWhole = items.size() == plan.items.size();
    const std::uint64_t freed = isWhole ? plan.freedBytes : std::min(plan.freedBytes, bytesOf(items));
    const std::vector<PlanItem> removed = removedAmong(items);
    const std::uint64_t trashed = plan.operation == Operation::Archive ? std::min(freed, bytesOf(removed)) : freed;
    RemovalDocument document{.keep = documentsOf(console, plan.keep),
                             .remove = documentsOf(console, removed),
                             .shrink = transcodedDocumentsOf(console, itemsWith(ItemAction::Shrink, items)),
                             .archive = movedDocumentsOf(console, itemsWith(ItemAction::Archive, items)),
                             .freedBytes = freed,
                             .trashedBytes = plan.permanent ? 0 : trashed,
                             .shortBytes = plan.shortBytes,
                             .permanent = plan.permanent};
    for (const Why why : plan.overrides)
        document.overrides.emplace_back(overrideNameOf(why));
    return toJson(document);
}

Json deletionFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    ListDocument document{.items = documentsOf(console, items), .bytes = bytesOf(items), .freedBytes = plan.freedBytes};
    for (std::size_t i = 0; plan.operation == Operation::EmptyTrash && i < items.size(); ++i)
        document.items[i].location = console.spell(items[i].output.empty() ? items[i].path : items[i].output);
    return toJson(document);
}

Result<int> prune(const Context& context, const PruneArguments& arguments)
{
    const std::vector<Path>& folders = arguments.folders;
    PruneRequest request{
        .folder = folders.at(0), .more = {folders.begin() + 1, folders.end()}, .scope = arguments.scope};
    request.rules = CAIRN_TRY(rulesFrom(arguments.rules, context.flags));
    CAIRN_TRY(checkRules(request.rules));
    return carryOut(context, request, context.flags.yes, removalFields);
}

Result<int> archive(const Context& context, const ArchiveRequest& request)
{
    return carryOut(context, request, context.flags.yes, movingFields);
}

Result<int> recall(const Context& context, const RecallRequest& request)
{
    return carryOut(context, request, context.flags.yes, movingFields);
}

Result<int> remove(const Context& context, const RemoveRequest& request)
{
    return carryOut(context, request, context.flags.yes, removalFields);
}

Result<int> repair(const Context& context, const RepairRequest& request)
{
    return carryOut(context, request, context.flags.yes, movingFields);
}

Result<int> promote(const Context& context, const PromoteRequest& request)
{
    PromoteRequest whole = request;
    whole.givesUpOnlyCopy = request.force;
    return carryOutOnRecalled(context, whole.checkpoint, [&] { return whole; }, promotionFields);
}

Result<int> compress(const Context& context, const CompressArguments& arguments)
{
    if (arguments.delta && arguments.format == "gzip")
        return fail(ErrorKind::Usage, {}, "--delta needs --format pack");
    CompressRequest request = arguments.request;
    request.compares = !context.flags.yes;
    if (arguments.delta)
        request.compression = Compression::Delta;
    else if (arguments.format == "pack")
        request.compression = Compression::Pack;
    return carryOut(context, request, context.flags.yes, transcodeFields);
}

Result<int> restore(const Context& context, const RestoreRequest& request)
{
    return carryOut(context, request, context.flags.yes, transcodeFields);
}

Result<int> orphans(const Context& context, const OrphansArguments& arguments)
{
    return carryOut(context, arguments.request, arguments.deletes && context.flags.yes, deletionFields);
}

Result<int> strip(const Context& context, const StripRequest& request)
{
    return carryOut(context, request, context.flags.yes, transcodeFields);
}

Result<int> undo(const Context& context, const UndoRequest& request)
{
    return carryOut(context, request, context.flags.yes, undoFields);
}

Result<int> trash(const Context& context, const TrashArguments& arguments)
{
    const std::vector<Path>& folders = arguments.folders;
    if (!arguments.restored.empty() && folders.size() > 1)
        return fail(ErrorKind::Usage, {}, "--restore takes one folder, which holds all the items");
    if (!arguments.restored.empty())
        return carryOut(context, PutBackRequest{folders.at(0), arguments.restored}, context.flags.yes, movingFields);
    const EmptyTrashRequest request{
        .folder = folders.at(0), .more = {folders.begin() + 1, folders.end()}, .scope = arguments.scope};
    return carryOut(context, request, arguments.empties && context.flags.yes, deletionFields);
}

} // namespace cairn::cli
