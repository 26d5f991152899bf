// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/filesystem.h"

#include <algorithm>
#include <chrono>
#include <ranges>

namespace cairn {

Timestamp now()
{
    using namespace std::chrono;
    return duration_cast<nanoseconds>(system_clock::now().time_since_epoch()).count();
}

Result<bool> exists(FileSystem& fs, const Path& path)
{
    auto info = fs.stat(path);
    if (info || info.failedAs(ErrorKind::NotFound))
        return info.has_value();
    return Failure(info.error());
}

Result<FileInfo> statTarget(FileSystem& fs, const Path& path)
{
    const FileInfo info = CAIRN_TRY(fs.stat(path));
    return info.type == FileType::Link ? fs.stat(CAIRN_TRY(fs.resolve(path))) : info;
}

Result<std::string> readFile(FileSystem& fs, const Path& path, std::uint64_t limit)
{
    const SourcePtr source = CAIRN_TRY(fs.open(path));
    if (source->size() > limit)
        return fail(ErrorKind::Unsupported, path, "it is larger than the limit of {} bytes", limit);
    return source->head(limit);
}

Result<std::uint64_t> roomIn(FileSystem& fs, const Path& folder)
{
    constexpr std::uint64_t ample = std::uint64_t{1} << 62;
    auto space = fs.freeSpace(folder);
    if (space.failedAs(ErrorKind::Unsupported))
        return ample;
    return space;
}

Result<> makeFolders(FileSystem& fs, const Path& path)
{
    if (CAIRN_TRY(exists(fs, path)))
        return {};
    CAIRN_TRY(makeFolders(fs, path.parent_path()));
    if (auto made = fs.makeFolder(path, path.parent_path()); !made && !exists(fs, path).value_or(false))
        return made;
    return fs.syncFolder(path.parent_path());
}

Result<> moveDurably(FileSystem& fs, const Path& from, const Path& to)
{
    if (CAIRN_TRY(exists(fs, to)))
        return fail(ErrorKind::Refused, to, "it already exists, and will not be overwritten");
    CAIRN_TRY(fs.rename(from, to));
    CAIRN_TRY(fs.syncFolder(to.parent_path()));
    return fs.syncFolder(from.parent_path());
}

Path draftOf(const Path& path)
{
    return path.native() + ".cairn-new";
}

Result<> writeAtomically(FileSystem& fs, const Path& path, std::string_view contents)
{
    const Path draft = draftOf(path);
    CAIRN_TRY(removeTree(fs, draft));
    Result<> replaced = [&]() -> Result<> {
        const auto file = CAIRN_TRY(fs.create(draft));
        CAIRN_TRY(file->write(contents));
        CAIRN_TRY(file->finish());
        auto like = fs.stat(path);
        if (!like) {
            like = CAIRN_TRY(statTarget(fs, path.parent_path()));
            like->mode &= 0666;
        }
        like->modified = now();
        CAIRN_TRY(fs.setAttributes(draft, *like));
        return fs.rename(draft, path);
    }();
    if (replaced)
        return fs.syncFolder(path.parent_path());
    std::ignore = fs.remove(draft);
    return replaced;
}

Result<> removeTree(FileSystem& fs, const Path& path)
{
    if (!CAIRN_TRY(exists(fs, path)))
        return {};
    std::vector<TreeEntry> entries = CAIRN_TRY(listTree(fs, path));
    std::ranges::reverse(entries);
    for (const TreeEntry& entry : entries)
        CAIRN_TRY(fs.remove(entry.path));
    return {};
}

Result<std::vector<TreeEntry>> listTree(FileSystem& fs, const Path& path)
{
    const FileInfo top = CAIRN_TRY(fs.stat(path));
    std::vector<TreeEntry> entries{{path, top}};
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].info.type != FileType::Folder)
            continue;
        const Path folder = entries[i].path;
        for (const DirEntry& entry : CAIRN_TRY(fs.list(folder)))
            entries.push_back({folder / entry.name, entry.info});
    }
    std::ranges::sort(entries, {}, &TreeEntry::path);
    return entries;
}

} // namespace cairn
