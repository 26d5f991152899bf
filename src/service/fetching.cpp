// SPDX-License-Identifier: GPL-3.0-or-later
#include "service/answers.h"

#include "base/digest.h"
#include "base/suffixes.h"
#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

/// Links to files count as files.
Result<std::vector<TreeEntry>> filesToFetch(FileSystem& fs, const Path& root)
{
    std::vector<TreeEntry> files;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, root))) {
        const bool isState = std::ranges::count(relativePath(entry.path, root), Path(stateFolderName)) > 0;
        if (isState || entry.info.type == FileType::Folder)
            continue;
        if (entry.path.native().ends_with(packSuffix))
            return fail(ErrorKind::Refused, entry.path,
                        "it is packed, and would not open elsewhere; restore or export it first");
        const FileInfo info = statTarget(fs, entry.path).value_or(entry.info);
        if (info.type != FileType::File)
            return fail(ErrorKind::Refused, entry.path,
                        "it is no file, nor a link to one, so the copy would not be whole");
        files.push_back({entry.path, info});
    }
    return files;
}

/// Looks for the checkpoints under `root` that are not all there.
Result<> checkWholeness(const Locator& locator, const Path& root, Task& task)
{
    const auto isFetched = [&](const Path& base) { return isWithin(base, root); };
    for (const Selection& selection : locator.select({root}, Depth::Deep, task).value_or(std::vector<Selection>())) {
        for (const Checkpoint& checkpoint : selection.run.checkpoints) {
            const bool lacksBase = !checkpoint.bases.empty() && !isFetched(checkpoint.bases[0]);
            if (isFetched(checkpoint.path) && lacksBase)
                return fail(ErrorKind::Refused, checkpoint.path,
                            "it is incremental, and would not open without its base; export it first");
        }
        if (const std::size_t count = selection.run.archived.size(); count > 0 && isFetched(selection.run.path))
            task.notify(
                {NoticeCode::RunPassedOver, fmt::format("{}: the download leaves out {}.", nameOf(selection.run.path),
                                                        countOf(count, "archived checkpoint"))});
    }
    return {};
}

} // namespace

Result<Listing> answer(Workspace& workspace, const ListRequest& request, Task&)
{
    constexpr std::size_t mostNames = 5000;
    Listing listing{.folder = absolutePath(request.folder)};
    for (DirEntry& entry : CAIRN_TRY(workspace.fs.list(listing.folder))) {
        if (entry.info.type == FileType::Link)
            entry.info = statTarget(workspace.fs, listing.folder / entry.name).value_or(entry.info);
        (entry.info.type == FileType::Folder ? listing.folders : listing.files).push_back(std::move(entry.name));
    }
    for (std::vector<std::string>* names : {&listing.folders, &listing.files}) {
        std::ranges::sort(*names, naturalLess);
        listing.isCut = listing.isCut || names->size() > mostNames;
        names->resize(std::min(names->size(), mostNames));
    }
    return listing;
}

Result<std::vector<FileDigest>> answer(Workspace& workspace, const DigestsRequest& request, Task& task)
{
    const Path root = CAIRN_TRY(workspace.fs.resolve(absolutePath(request.path)));
    const std::vector<TreeEntry> files = CAIRN_TRY(filesToFetch(workspace.fs, root));
    CAIRN_TRY(checkWholeness(workspace.locator, root, task));
    std::uint64_t bytes = 0;
    for (const TreeEntry& file : files)
        bytes += file.info.size;
    task.begin(bytes);

    std::vector<FileDigest> digests;
    for (const TreeEntry& file : files) {
        task.describe("Taking the digest of " + nameOf(file.path));
        const SourcePtr source = CAIRN_TRY(workspace.fs.open(file.path));
        Sha256 digest;
        CAIRN_TRY(forEachBlock(*source, task, [&](Bytes block) {
            digest.add(block);
            return Result<>();
        }));
        digests.push_back({.name = file.path == root ? std::string() : relativePath(file.path, root).native(),
                           .bytes = source->size(),
                           .sha256 = digest.finishHex()});
    }
    return digests;
}

Result<Path> answer(Workspace& workspace, const StagingRequest& request, Task&)
{
    constexpr Timestamp keptFor = 7 * Timestamp(86400) * nanosPerSecond;
    if (userCacheFolder().empty())
        return fail(ErrorKind::Refused, request.source, "its machine has no home folder to prepare a download in");
    FileSystem& fs = workspace.fs;
    const Path all = userCacheFolder() / "outgoing";
    FastDigest name;
    name.add(absolutePath(request.source).native() + '\0' + request.purpose);
    CAIRN_TRY(makeFolders(fs, all));
    for (const DirEntry& entry : CAIRN_TRY(fs.list(all))) {
        if (entry.name == name.hex() || now() - entry.info.modified > keptFor)
            CAIRN_TRY(removeTree(fs, all / entry.name));
    }
    return CAIRN_TRY(fs.resolve(all)) / name.hex();
}

} // namespace cairn
