// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/disk/usage.h"
#include "service/answers.h"
#include "service/planner.h"

namespace cairn {
namespace {

std::uint64_t savedByItems(const Plan& plan)
{
    return bytesOf(plan.items) - std::min(bytesOf(plan.items), bytesAfterOf(plan.items));
}

} // namespace

/// By the plans themselves. A change that cannot be planned saves nothing.
Result<Savings> answer(Workspace& workspace, const SavingsRequest& request, Task& task)
{
    constexpr std::uint64_t mostValidated = 512 * MiB;
    const auto& [folder, scope] = request;
    CAIRN_TRY(workspace.locator.real(folder));
    Planner planner(workspace, {}, task);
    planner.validateAtMost(mostValidated);
    const auto planned = [&](const auto& change) { return planner.plan(change).value_or(Plan()); };

    Savings savings;
    const Plan prune = planned(PruneRequest{.folder = folder, .rules = suggestedRules(), .scope = scope});
    const auto isLeftover = [](const PlanItem& item) { return item.reasons.at(0).why == Why::Leftover; };
    if (std::ranges::any_of(prune.items, isLeftover)) {
        const Plan alone = planned(PruneRequest{.folder = folder, .rules = {.leftovers = true}, .scope = scope});
        savings.leftovers = std::min(alone.freedBytes, prune.freedBytes);
    }
    savings.prune = prune.freedBytes - savings.leftovers;

    RetentionRules shrinking = suggestedRules();
    shrinking.shrinks = true;
    const Plan shrink = planned(PruneRequest{.folder = folder, .rules = shrinking, .scope = scope});
    savings.shrink = shrink.operation == Operation::Shrink ? shrink.freedBytes : 0;
    savings.trash = planned(EmptyTrashRequest{.folder = folder, .scope = scope}).freedBytes;
    savings.strip = savedByItems(planned(StripRequest{.paths = {folder}, .scope = scope}));
    savings.finished = savedByItems(planned(StripRequest{.paths = {folder}, .finished = true, .scope = scope}));

    CompressRequest compress{.paths = {folder}, .compression = Compression::Delta, .compares = true, .scope = scope};
    const Plan compared = planned(compress);
    compress.compression = compared.detailsAs<CompressDetails>().recommended;
    compress.compares = false;
    savings.compress = savedByItems(compress.compression == Compression::Delta ? compared : planned(compress));

    const Duplicates duplicates = answer(workspace, DuplicatesRequest{folder}, task).value_or(Duplicates());
    for (const DuplicateGroup& group : duplicates.groups)
        savings.duplicateFiles += group.paths.size() - 1;
    if (!duplicates.groups.empty())
        savings.duplicates =
            planned(DeduplicateRequest{.folder = folder, .removes = !duplicates.canShareBlocks, .scope = scope})
                .freedBytes;
    CAIRN_TRY(task.check());
    return savings;
}

Result<std::uint64_t> answer(Workspace& workspace, const FreeSpaceRequest& request, Task&)
{
    return workspace.fs.freeSpace(request.folder);
}

Result<DiskUsage> answer(Workspace& workspace, const UsageRequest& request, Task& task)
{
    return measureUsage(workspace.fs,
                        CAIRN_TRY(workspace.fs.resolve(CAIRN_TRY(realFolderOf(workspace, request.folder)))), task);
}

Result<Duplicates> answer(Workspace& workspace, const DuplicatesRequest& request, Task& task)
{
    return workspace.duplicates.find(
        CAIRN_TRY(workspace.fs.resolve(CAIRN_TRY(realFolderOf(workspace, request.folder)))), task);
}

} // namespace cairn
