// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/compress/transcoding.h"

#include "base/text.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

/// Each output is complete before its original goes. The pack of a reference goes only at the end.
Result<> requireRoom(FileSystem& fs, const Plan& plan, const Run& run, const std::vector<Transcoding>& transcodings)
{
    const std::uint64_t free = CAIRN_TRY(roomIn(fs, transcodings[0].item.path.parent_path()));
    std::uint64_t written = bytesAfterOf(plan.items);
    std::uint64_t released = bytesOf(plan.items);
    // What earlier runs free or take counts only if they are on this disk.
    const auto deviceOf = [&](const Path& path) { return fs.stat(path).value_or(FileInfo()).device; };
    if (std::ranges::any_of(plan.changes, [&](const RunChange& c) { return deviceOf(c.run) != deviceOf(run.path); }))
        written = released = 0;
    for (const auto& [checkpoint, item, step] : transcodings) {
        written += item.bytesAfter;
        if (written > free + released)
            return fail(ErrorKind::NoSpace, item.path, "writing {} needs {} free, and its disk has only {}",
                        nameOf(item.output), formatBytes(written - released), formatBytes(free));
        released += !step.compresses && !step.store.empty() ? 0 : item.bytes;
    }
    return {};
}

} // namespace

void skip(Plan& plan, const Path& path, std::uint64_t bytes, std::string reason)
{
    plan.skipped.push_back({path, bytes, {{Why::Other, std::move(reason)}}});
}

std::optional<Reason> liesBehindLink(const Checkpoint& checkpoint)
{
    if (checkpoint.linkTarget.empty())
        return std::nullopt;
    return Reason{Why::Other,
                  fmt::format("it is a link to {}; name it to change what is there", checkpoint.linkTarget.native())};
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

Result<bool> mayReplace(FileSystem& fs, Plan& plan, const TreeEntry& file, const Path& output)
{
    const FileInfo info = CAIRN_TRY(fs.stat(file.path));
    std::string reason;
    if (info.type == FileType::Link)
        reason = "it is a link";
    else if (info.links > 1 && plan.operation == Operation::Compress)
        reason = "it has other hard links, so compressing it would free nothing";
    else if (CAIRN_TRY(exists(fs, output)))
        reason = nameOf(output) + " is there already";
    if (!reason.empty())
        skip(plan, file.path, CAIRN_TRY(sizeOfTree(fs, file.path)), reason);
    return reason.empty();
}

Result<> addTranscodings(FileSystem& fs, Plan& plan, const Run& run, std::vector<Transcoding> transcodings)
{
    if (transcodings.empty())
        return {};
    CAIRN_TRY(requireRoom(fs, plan, run, transcodings));
    RunChange change{run.home};
    for (auto& [checkpoint, item, step] : transcodings) {
        CAIRN_TRY(expect(fs, change, item.path));
        CAIRN_TRY(expect(fs, change, item.output));

        step.output = item.output;
        step.outputBytes = item.bytesAfter;
        change.steps.push_back({item.path, std::move(step)});
        if (checkpoint->isFolder || item.path.parent_path() != checkpoint->path.parent_path())
            change.steps.back().folderTime = CAIRN_TRY(fs.stat(item.path.parent_path())).modified;

        plan.items.push_back(std::move(item));
    }
    CAIRN_TRY(expectState(fs, change, run));
    plan.add(std::move(change));
    return {};
}

} // namespace cairn
