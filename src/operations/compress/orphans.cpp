// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/compress/orphans.h"

#include "base/text.h"
#include "catalog/contents/sameness.h"
#include "catalog/scan/foldertree.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "journal/packs/chains.h"
#include "operations/compress/transcoding.h"
#include "operations/copying.h"

#include <algorithm>

namespace cairn {
namespace {

bool isSelected(const Selection& selection, const Orphan& orphan)
{
    const Path plain = withoutWrapperSuffix(orphan.reference.native());
    return selection.includes(selection.run.path) || selection.includes(orphan.pack)
           || (!orphan.reference.empty() && (selection.includes(orphan.reference) || selection.includes(plain)));
}

Result<std::string> inventedName(FileSystem& fs, const Orphan& orphan, const Task& task)
{
    const SourcePtr original = CAIRN_TRY(unwrapFully(CAIRN_TRY(fs.open(orphan.pack)), task));
    const std::string stem = "recovered-" + nameOf(orphan.pack).substr(0, 8);
    if (CAIRN_TRY(isTorchFile(*original)))
        return stem + ".pt";
    const std::string head = CAIRN_TRY(original->head(9));
    return stem + (head.size() == 9 && head.ends_with('{') ? ".safetensors" : ".bin");
}

/// Whether the way to a path stays in the run, or behind its mounts.
Result<bool> isReachable(FileSystem& fs, const Run& run, const Path& path)
{
    Path folder = path.parent_path();
    while (!CAIRN_TRY(exists(fs, folder)))
        folder = folder.parent_path();
    return fs.resolve(folder) == behind(run.mounts, folder);
}

/// Its old name if that is free, and otherwise one among the kept copies. It may have been restored there already.
Result<Path> placeFor(FileSystem& fs, const Run& run, const Orphan& orphan, const std::set<Path>& taken,
                      const Task& task)
{
    const auto suits = [&](const Path& place) {
        if (exists(fs, place).value_or(true))
            return unpackToSame(fs, orphan.pack, place, task);
        return !taken.contains(place) && !run.owner(Path(place) += pack::suffix);
    };
    Path plain = withoutWrapperSuffix(orphan.reference.native());
    if (!plain.empty() && CAIRN_TRY(isReachable(fs, run, plain)) && suits(plain))
        return plain;
    const std::string name = plain.empty() ? CAIRN_TRY(inventedName(fs, orphan, task))
                                           : replaceAll(relativePath(plain, run.path).native(), "/", "-");
    Path place = run.path / keptFolderName / name;
    for (int attempt = 2; !suits(place); ++attempt) {
        CAIRN_TRY(exists(fs, place)); // fails if the folder cannot be read
        place.replace_filename(fmt::format("copy{}-{}", attempt, name));
    }
    return place;
}

} // namespace

Result<> addRestoringOfOrphans(const Selection& selection, const PlanContext& context, Plan& plan)
{
    FileSystem& fs = context.fs;
    const Run& run = selection.run;
    RunChange change{run.home};
    std::set<Path> taken;
    for (const Orphan& orphan : run.orphans) {
        if (!isSelected(selection, orphan))
            continue;
        const Path shown = orphan.reference.empty() ? orphan.pack : orphan.reference;
        const auto original = unwrapFully(CAIRN_TRY(fs.open(orphan.pack)), context.task);
        if (!original) {
            skip(plan, shown, orphan.bytes, original.error().cause);
            continue;
        }
        const Path place = CAIRN_TRY(placeFor(fs, run, orphan, taken, context.task));
        if (CAIRN_TRY(exists(fs, place)) || !taken.insert(place).second) {
            skip(plan, shown, orphan.bytes, nameOf(place) + " is there already");
            continue;
        }
        CAIRN_TRY(expect(fs, change, place));
        change.steps.push_back(CAIRN_TRY(installStep(fs, place, orphan.pack, {{{}, orphan.pack}})));
        plan.items.push_back({shown,
                              orphan.bytes,
                              {{Why::Other, fmt::format("its reference is gone, so its pack becomes {}",
                                                        relativePath(place, run.path).native())}},
                              place,
                              (*original)->size()});
    }
    if (change.steps.empty())
        return {};
    CAIRN_TRY(requireRoom(fs, run.path, change.steps));
    plan.add(std::move(change));
    return {};
}

void noteOrphans(const std::vector<Run>& runs, Plan& plan)
{
    for (const Run& run : runs) {
        for (const Orphan& orphan : run.orphans)
            skip(plan, orphan.pack, orphan.bytes, describe(run, orphan) + "; it goes only if orphans are deleted");
    }
}

Result<Plan> planDropOrphans(const std::vector<Selection>& selections, const PlanContext& context)
{
    Plan plan{Operation::DropOrphans};
    plan.permanent = true;
    std::map<Path, Path> users;
    for (const Selection& selection : selections) {
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            if (!checkpoint.packs.empty())
                users.emplace(checkpoint.packs[0].path, checkpoint.path);
        }
    }
    for (const Selection& selection : selections) {
        for (const Orphan& orphan : selection.run.orphans) {
            if (!isSelected(selection, orphan))
                continue;
            if (const auto user = users.find(orphan.pack); user != users.end()) {
                skip(plan, orphan.pack, orphan.bytes, "its reference has moved to " + user->second.native());
                continue;
            }
            const Path keeper = orphan.pack.parent_path().parent_path().parent_path();
            RunChange change{keeper == selection.run.path ? selection.run.home : keeper};
            change.givesUp.push_back(orphan.pack);
            CAIRN_TRY(expect(context.fs, change, orphan.pack));
            if (!orphan.reference.empty())
                CAIRN_TRY(expect(context.fs, change, orphan.reference));
            plan.add(std::move(change));
            plan.items.push_back({orphan.pack, orphan.bytes, {{Why::Other, describe(selection.run, orphan)}}});
        }
    }
    for (const RunChange& change : plan.changes) {
        Chains chains(context.fs);
        CAIRN_TRY(chains.survey(change.run));
        for (const Path& pack : change.givesUp)
            chains.giveUp(pack);
        for (const Path& root : chains.roots())
            plan.freedBytes += chains.gainFrom(chains.clearingOf(root), context.task);
    }
    if (!plan.isEmpty())
        plan.note(NoticeCode::Irreversible,
                  "If one of these checkpoints was only moved, it can never be opened again. Restoring "
                  "the run writes them back from their packs.");
    return plan;
}

} // namespace cairn
