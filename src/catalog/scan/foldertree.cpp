// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/foldertree.h"

#include "base/parallel.h"
#include "base/text.h"
#include "codec/wrapper.h"
#include "metrics/logs.h"

#include "base/suffixes.h"
#include <algorithm>

namespace cairn {

bool isWorthEntering(const DirEntry& entry)
{
    return entry.info.type == FileType::Folder
           && !isOneOf(entry.name, {stateFolderName, ".git", "__pycache__", "site-packages", "node_modules"});
}

FolderTree::Listing FolderTree::read(const Path& folder) const
{
    for (const FolderTree* known = m_known; known; known = known->m_known) {
        if (const auto found = known->m_listings.find(folder.native()); found != known->m_listings.end())
            return found->second;
    }
    auto entries = m_fs.list(folder);
    if (!entries)
        return {{}, entries.error()};
    // To the rules, an archive would look like saves to be thinned.
    std::erase_if(*entries, [](const DirEntry& entry) { return entry.name.ends_with(archiveSuffix); });
    std::ranges::sort(*entries, naturalLess, &DirEntry::name);
    return {std::move(*entries)};
}

FolderTree::Listing& FolderTree::listing(const Path& folder)
{
    if (!m_last || m_last->first != folder.native()) {
        const auto [place, isNew] = m_listings.try_emplace(folder.native());
        if (isNew)
            place->second = read(folder);
        m_last = &*place;
    }
    return m_last->second;
}

void FolderTree::listAhead(const Path& folder)
{
    if (workers == 1 && !isFarAway)
        return;
    std::vector<Path> folders;
    for (const DirEntry& entry : list(folder)) {
        if (isWorthEntering(entry) && !m_listings.contains((folder / entry.name).native()))
            folders.push_back(folder / entry.name);
    }
    std::vector<Listing> listings(folders.size());
    std::ignore = withWorkersFor(folders.size(), [&](std::size_t count) {
        return runInAnyOrder(folders.size(), count, [&](std::size_t job, std::size_t) {
            listings[job] = read(folders[job]);
            return Result<>();
        });
    });
    for (std::size_t i = 0; i < folders.size(); ++i)
        m_listings.emplace(folders[i].native(), std::move(listings[i]));
}

const std::vector<DirEntry>& FolderTree::list(const Path& folder)
{
    return listing(folder).entries;
}

const std::optional<Error>& FolderTree::problem(const Path& folder)
{
    return listing(folder).problem;
}

const DirEntry* FolderTree::find(const Path& folder, std::string_view name)
{
    const auto& entries = list(folder);
    for (auto entry = std::ranges::lower_bound(entries, name, naturalLess, &DirEntry::name);
         entry != entries.end() && entry->name.starts_with(name); ++entry) {
        if (entry->name == name || withoutWrapperSuffix(entry->name) == name)
            return &*entry;
    }
    return nullptr;
}

std::vector<TreeEntry> FolderTree::filesUnder(const Path& folder)
{
    std::vector<TreeEntry> files;
    files.reserve(list(folder).size());
    const std::string prefix = (folder / "").native();
    for (const DirEntry& entry : list(folder)) {
        Path path = prefix + entry.name; // quicker than `/`, which copies every component twice
        if (entry.info.type == FileType::Folder && entry.name != stateFolderName) {
            std::ranges::move(filesUnder(path), std::back_inserter(files));
        } else if (entry.info.type == FileType::File) {
            files.push_back({std::move(path), entry.info});
        } else if (entry.info.type == FileType::Link) {
            if (const FileInfo target = statTarget(m_fs, path).value_or(entry.info); target.type != FileType::Folder)
                files.push_back({path, target});
        }
    }
    return files;
}

const std::vector<Path>& FolderTree::logsIn(const Path& folder)
{
    constexpr std::size_t crowded = 5000; // a folder this full is a data set, and not worth opening file by file
    Listing& known = listing(folder);
    if (!known.logs) {
        known.logs.emplace();
        for (const DirEntry& entry : known.entries) {
            const bool worthALook =
                known.entries.size() < crowded || containsAny(entry.name, {"log", "metric", "events"});
            const bool mayBeFile = entry.info.type == FileType::File || entry.info.type == FileType::Link;
            const bool repeatsAnother = entry.name.starts_with("best_") && find(folder, entry.name.substr(5));
            if (mayBeFile && worthALook && !repeatsAnother && isLog(m_fs, folder / entry.name))
                known.logs->push_back(folder / entry.name);
        }
    }
    return *known.logs;
}

void FolderTree::forgetBeneath(const Path& folder)
{
    m_last = nullptr;
    // '0' is the character after '/'.
    m_listings.erase(m_listings.lower_bound(folder.native() + '/'), m_listings.lower_bound(folder.native() + '0'));
}

} // namespace cairn
