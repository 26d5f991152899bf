// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/space.h"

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

FreedSpace::FreedSpace(FileSystem& fs, const std::set<Path>& homes, const Task& task)
    : m_chains(fs)
    , m_task(task.quiet())
{
    for (const Path& home : homes)
        std::ignore = m_chains.survey(home); // what cannot be surveyed will not be cleared either
}

Files FreedSpace::lastLinks(const Files& files) const
{
    std::map<FileIdentity, std::uint64_t> going;
    Files last;
    for (const FileInfo& file : files) {
        const FileIdentity identity(file.device, file.inode);
        const auto gone = m_linksGone.find(identity);
        if (file.links < 2 || ++going[identity] + (gone == m_linksGone.end() ? 0 : gone->second) == file.links)
            last.push_back(file);
    }
    return last;
}

std::uint64_t FreedSpace::gainFrom(const Files& files) const
{
    std::uint64_t bytes = 0;
    std::map<Path, std::set<FileIdentity>> goingByRoot;
    for (const FileInfo& file : lastLinks(files)) {
        bytes += file.allocated;
        if (const std::set<Path>* roots = m_chains.rootsKeptBy({file.device, file.inode})) {
            for (const Path& root : *roots)
                goingByRoot[root].emplace(file.device, file.inode);
        }
    }
    for (const auto& [root, going] : goingByRoot) {
        const auto gainIf = [&, &top = root](const auto& isGone) {
            return m_chains.gainFrom(m_chains.clearingOf(top, isGone), m_task);
        };
        const std::uint64_t before = gainIf([&](const FileIdentity& file) { return m_referencesGone.contains(file); });
        const std::uint64_t after = gainIf([&, &more = going](const FileIdentity& file) {
            return m_referencesGone.contains(file) || more.contains(file);
        });
        bytes += after - std::min(after, before);
    }
    return bytes;
}

void FreedSpace::add(const Files& files)
{
    m_bytes += gainFrom(files);
    for (const FileInfo& file : lastLinks(files)) {
        if (m_chains.rootsKeptBy({file.device, file.inode}))
            m_referencesGone.emplace(file.device, file.inode);
    }
    for (const FileInfo& file : files) {
        if (file.links > 1)
            ++m_linksGone[{file.device, file.inode}];
    }
}

std::uint64_t FreedSpace::unusedPacksIn(const Path& home) const
{
    std::uint64_t bytes = 0;
    const std::map<Path, Chains::Pack>& packs = m_chains.packs();
    for (auto each = packs.lower_bound(home); each != packs.end() && isWithin(each->first, home); ++each) {
        if (each->second.home == home && !packs.contains(each->second.base))
            bytes += m_chains.gainFrom(m_chains.clearingOf(each->first), m_task);
    }
    return bytes;
}

std::set<Path> FreedSpace::homesOfPacks() const
{
    std::set<Path> homes;
    for (const FileIdentity& reference : m_referencesGone) {
        for (const Path& root : *m_chains.rootsKeptBy(reference))
            homes.insert(m_chains.packs().at(root).home);
    }
    return homes;
}

std::size_t FreedSpace::rebasings(const Files& more) const
{
    std::set<FileIdentity> gone = m_referencesGone;
    for (const FileInfo& file : more)
        gone.emplace(file.device, file.inode);
    std::size_t count = 0;
    for (const Path& root : m_chains.roots())
        count +=
            m_chains.clearingOf(root, [&](const FileIdentity& file) { return gone.contains(file); }).rebasings.size();
    return count;
}

} // namespace cairn
