// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/state/packeddata.h"
#include "codec/pack/container.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "operations/compress/orphans.h"
#include "operations/compress/transcoding.h"
#include "operations/space.h"

#include <algorithm>

namespace cairn {
namespace {

Result<> addFile(FileSystem& fs, Plan& plan, const Checkpoint& checkpoint, const TreeEntry& file,
                 std::vector<Transcoding>& transcodings)
{
    const SourcePtr source = CAIRN_TRY(fs.open(file.path));
    const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*source));
    if (!wrapper) {
        skip(plan, file.path, file.info.size, "it is not compressed, whatever its name says");
        return {};
    }
    const bool isZstd = wrapper != &gzipWrapper() && wrapper != &packWrapper();
    if (isZstd && std::ranges::count(plan.notes, NoticeCode::Irreversible, &Notice::code) == 0)
        plan.note(NoticeCode::Irreversible, "Cairn writes no zstd, so undoing this leaves those files unpacked.");
    const Path output = withoutWrapperSuffix(file.path.native());
    if (!CAIRN_TRY(mayReplace(fs, plan, file, output)))
        return {};
    // If its size cannot be read, restoring it will name the damage.
    const std::uint64_t size = wrapper->innerSize(*source).value_or(source->size());
    transcodings.push_back(
        {&checkpoint, {file.path, sizeWithPack(fs, file.path), {}, output, size}, {.compresses = false}});
    transcodings.back().step.level = wrapper == &packWrapper() ? 0 : defaultGzipLevel;
    return {};
}

/// Notes where each reference stood in its chain, and puts dependents first, so that an undo can build the chains
/// again.
void noteChains(FileSystem& fs, const Run& run, std::vector<Transcoding>& transcodings)
{
    std::map<Path, std::vector<TreeEntry>> chains;
    std::map<Path, Path> referenceTo;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        for (const TreeEntry& file : checkpoint.files) {
            if (const auto& chain = chains[file.path] = packsBehind(fs, file); !chain.empty())
                referenceTo[chain[0].path] = file.path;
        }
    }
    for (auto& [checkpoint, item, step] : transcodings) {
        const std::vector<TreeEntry>& chain = chains[item.path];
        if (chain.empty())
            continue;
        const Path store = chain[0].path.parent_path();
        const auto isItsStore = [&](const Mount& mount) { return store == pack::storeOf(mount.home); };
        if (!isWithin(store, run.home) && std::ranges::none_of(run.mounts, isItsStore))
            continue;
        step.store = store;
        step.neighbour = chain.size() > 1 ? referenceTo[chain[1].path] : Path();
    }
    std::ranges::stable_sort(transcodings, std::greater(),
                             [&](const Transcoding& t) { return chains[t.item.path].size(); });
}

} // namespace

Result<Plan> planRestore(const std::vector<Selection>& selections, const PlanContext& context)
{
    Plan plan{Operation::Restore};
    for (const Selection& selection : selections) {
        std::vector<Transcoding> transcodings;
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            std::vector<TreeEntry> files = selectedFiles(selection, checkpoint);
            std::erase_if(files, [&](const TreeEntry& file) {
                return !(checkpoint.isFolder ? isCompressedPart(nameOf(file.path))
                                             : hasWrapperSuffix(nameOf(file.path)));
            });
            const auto link = liesBehindLink(checkpoint);
            if (const auto reason = link ? link : context.unsettled(checkpoint.modified); reason && !files.empty()) {
                plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {*reason}});
                continue;
            }
            if (files.empty()
                && std::ranges::any_of(selection.paths, [&](const Path& path) { return checkpoint.owns(path); }))
                skip(plan, checkpoint.path, checkpoint.bytes, "it is not compressed, or not named so");
            for (const TreeEntry& file : files)
                CAIRN_TRY(addFile(context.fs, plan, checkpoint, file, transcodings));
        }
        noteChains(context.fs, selection.run, transcodings);
        Files references;
        for (const Transcoding& each : transcodings) {
            if (!each.step.store.empty())
                references.push_back(CAIRN_TRY(context.fs.stat(each.item.path)));
        }
        if (const std::size_t count =
                references.empty() ? 0
                                   : FreedSpace(context.fs, {selection.run.home}, context.task).rebasings(references);
            count > 0)
            plan.note(NoticeCode::RecodesPacks,
                      fmt::format("{} in {} will be coded anew without these, and so will grow.",
                                  countOf(count, "packed file"), nameOf(selection.run.path)));
        CAIRN_TRY(addTranscodings(context.fs, plan, selection.run, std::move(transcodings)));
        CAIRN_TRY(addRestoringOfOrphans(selection, context, plan));
    }
    return plan;
}

} // namespace cairn
