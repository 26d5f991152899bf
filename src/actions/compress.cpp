// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/planners.h"
#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view zstdNote = "Cairn writes no zstd, so undoing this leaves those files unpacked.";

void skip(Plan& plan, const Path& path, std::uint64_t bytes, std::string reason)
{
    plan.skipped.push_back({path, bytes, {{Why::Other, std::move(reason)}}});
}

std::vector<TreeEntry> selectedFiles(const Selection& selection, const Checkpoint& checkpoint)
{
    std::vector<TreeEntry> files;
    std::ranges::copy_if(checkpoint.files, std::back_inserter(files), [&](const TreeEntry& file) {
        return (selection.includes(file.path) || selection.includes(checkpoint.path))
               && !isWithinTemporary(relativePath(file.path, checkpoint.path.parent_path()).native());
    });
    return files;
}

/// Adds the step that turns one file into `item.output`, unless that would free nothing or overwrite something.
Result<> addStep(FileSystem& fs, Plan& plan, RunChange& change, const Checkpoint& checkpoint, PlanItem item, int level)
{
    const FileInfo info = CAIRN_TRY(fs.stat(item.path));
    if (info.type == FileType::Link) {
        skip(plan, item.path, item.bytes, "it is a link");
    } else if (info.links > 1 && plan.operation == Operation::Compress) {
        skip(plan, item.path, item.bytes, "it has other hard links, so compressing it would free nothing");
    } else if (CAIRN_TRY(exists(fs, item.output))) {
        skip(plan, item.path, item.bytes, nameOf(item.output) + " is there already");
    } else {
        CAIRN_TRY(expect(fs, change, item.path));
        CAIRN_TRY(expect(fs, change, item.output));
        const StepKind kind = plan.operation == Operation::Compress ? StepKind::Compress : StepKind::Restore;
        change.steps.push_back({kind, item.path, item.output, level});
        if (checkpoint.isFolder)
            change.steps.back().folderTime = CAIRN_TRY(fs.stat(item.path.parent_path())).modified;
        plan.items.push_back(std::move(item));
    }
    return {};
}

Result<> addCompression(FileSystem& fs, Plan& plan, RunChange& change, const Checkpoint& checkpoint,
                        const TreeEntry& file, int level)
{
    const SourcePtr source = CAIRN_TRY(fs.open(file.path));
    if (!CAIRN_TRY(isTensorFile(*source)) || nameOf(file.path).starts_with('.')) {
        if (!checkpoint.isFolder)
            skip(plan, file.path, file.info.size,
                 CAIRN_TRY(wrapperOf(*source)) ? "it is compressed already" : "it is not a file of tensors");
        return {};
    }
    const std::uint64_t estimate = CAIRN_TRY(estimateGzipSize(*source, level));
    if (estimate >= source->size()) {
        skip(plan, file.path, file.info.size, "it would not get smaller");
        return {};
    }
    const Path output = file.path.native() + std::string(gzipWrapper().suffix);
    return addStep(fs, plan, change, checkpoint, {file.path, source->size(), {}, output, estimate}, level);
}

Result<> addRestoration(FileSystem& fs, Plan& plan, RunChange& change, const Checkpoint& checkpoint,
                        const TreeEntry& file)
{
    const SourcePtr source = CAIRN_TRY(fs.open(file.path));
    const Wrapper* wrapper = CAIRN_TRY(wrapperOf(*source));
    if (wrapper && wrapper != &gzipWrapper() && std::ranges::count(plan.notes, zstdNote) == 0)
        plan.notes.emplace_back(zstdNote);
    if (!wrapper) {
        skip(plan, file.path, file.info.size, "it is not compressed, whatever its name says");
        return {};
    }
    const std::uint64_t size = CAIRN_TRY(wrapper->innerSize(*source));
    return addStep(fs, plan, change, checkpoint,
                   {file.path, source->size(), {}, withoutWrapperSuffix(file.path.native()), size}, defaultGzipLevel);
}

Result<> finish(FileSystem& fs, Plan& plan, RunChange change, const Run& run)
{
    if (!change.steps.empty()) {
        CAIRN_TRY(expectState(fs, change, run));
        plan.add(std::move(change));
    }
    return {};
}

} // namespace

bool Selection::includes(const Path& file) const
{
    return std::ranges::any_of(paths, [&](const Path& path) { return isWithin(file, path); });
}

Result<Plan> planCompress(const std::vector<Selection>& selections, const CompressOptions& options,
                          const PlanContext& context)
{
    if (options.level < minGzipLevel || options.level > maxGzipLevel)
        return fail(ErrorKind::Usage, {}, "the gzip level must be from {} to {}", minGzipLevel, maxGzipLevel);
    Plan plan{Operation::Compress};
    for (const Selection& selection : selections) {
        CAIRN_TRY(requireKnownState(selection.run));
        KeepReasons protections;
        if (!options.force && !selection.isLoose) {
            protections = CAIRN_TRY(protectionsOf(selection.run, context));
            protectBases(selection.run, [](const Checkpoint&) { return true; }, protections);
        }
        RunChange change{selection.run.home};
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            const std::vector<TreeEntry> files = selectedFiles(selection, checkpoint);
            if (files.empty())
                continue;
            CAIRN_TRY(context.task.check());
            if (const auto reason = context.unsettled(checkpoint.modified)) {
                plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {*reason}});
            } else if (const std::vector<Reason>& reasons = protections[checkpoint.path]; !reasons.empty()) {
                plan.skipped.push_back(
                    {checkpoint.path, checkpoint.bytes, {{reasons[0].why, "protected: " + describe(reasons)}}});
            } else if (verdictOf(checkpoint.findings) == Verdict::Corrupt) {
                plan.skipped.push_back({checkpoint.path,
                                        checkpoint.bytes,
                                        {{Why::Damaged, "damaged: " + gravestMessage(checkpoint.findings)}}});
            } else {
                for (const TreeEntry& file : files) {
                    if (file.info.type == FileType::File)
                        CAIRN_TRY(addCompression(context.fs, plan, change, checkpoint, file, options.level));
                }
            }
        }
        CAIRN_TRY(finish(context.fs, plan, std::move(change), selection.run));
    }
    if (options.force && !plan.isEmpty())
        plan.notes.emplace_back("Protected checkpoints are included. Until they are restored, the trainer may not find "
                                "its best or be able to resume.");
    return plan;
}

Result<Plan> planRestore(const std::vector<Selection>& selections, const PlanContext& context)
{
    Plan plan{Operation::Restore};
    for (const Selection& selection : selections) {
        RunChange change{selection.run.home};
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            std::vector<TreeEntry> files = selectedFiles(selection, checkpoint);
            std::erase_if(files, [&](const TreeEntry& file) {
                const std::string name = nameOf(file.path);
                const bool isOthers =
                    checkpoint.isFolder && !hasCheckpointExtension(name) && !extensionOf(name).empty();
                return !hasWrapperSuffix(name) || isOthers; // a tokenizer's `vocab.txt.gz` is meant to be so
            });
            if (const auto reason = context.unsettled(checkpoint.modified); reason && !files.empty()) {
                plan.skipped.push_back({checkpoint.path, checkpoint.bytes, {*reason}});
                continue;
            }
            if (files.empty()
                && std::ranges::any_of(selection.paths, [&](const Path& path) { return checkpoint.owns(path); }))
                skip(plan, checkpoint.path, checkpoint.bytes, "it is not compressed");
            for (const TreeEntry& file : files)
                CAIRN_TRY(addRestoration(context.fs, plan, change, checkpoint, file));
        }
        CAIRN_TRY(finish(context.fs, plan, std::move(change), selection.run));
    }
    return plan;
}

} // namespace cairn
