// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/space.h"

#include <set>

namespace cairn {

Result<Files> filesBeneath(FileSystem& fs, const std::vector<Path>& roots)
{
    Files files;
    std::vector<Path> folders;
    const auto visit = [&](const Path& path, const FileInfo& info) {
        if (info.type == FileType::Folder)
            folders.push_back(path);
        else
            files.push_back(info);
    };
    for (const Path& root : roots) {
        if (CAIRN_TRY(exists(fs, root)))
            visit(root, CAIRN_TRY(fs.stat(root)));
    }
    while (!folders.empty()) {
        const Path folder = std::move(folders.back());
        folders.pop_back();
        const auto entries = fs.list(folder);
        if (!entries && !entries.failedAs(ErrorKind::NotFound)) // a trainer may rotate it away meanwhile
            return Failure(entries.error());
        for (const DirEntry& entry : entries.value_or(std::vector<DirEntry>()))
            visit(folder / entry.name, entry.info);
    }
    return files;
}

std::uint64_t allocatedTo(const Files& files)
{
    std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
    std::uint64_t bytes = 0;
    for (const FileInfo& file : files)
        bytes += file.links < 2 || seen.emplace(file.device, file.inode).second ? file.allocated : 0;
    return bytes;
}

std::uint64_t FreedSpace::gainFrom(const Files& files) const
{
    std::map<Identity, std::uint64_t> going;
    std::uint64_t bytes = 0;
    for (const FileInfo& file : files) {
        const Identity identity(file.device, file.inode);
        const auto gone = m_linksGone.find(identity);
        if (file.links < 2 || ++going[identity] + (gone == m_linksGone.end() ? 0 : gone->second) == file.links)
            bytes += file.allocated;
    }
    return bytes;
}

void FreedSpace::add(const Files& files)
{
    m_bytes += gainFrom(files);
    for (const FileInfo& file : files) {
        if (file.links > 1)
            ++m_linksGone[{file.device, file.inode}];
    }
}

} // namespace cairn
