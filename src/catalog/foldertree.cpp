// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/foldertree.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "metrics/logs.h"

#include <algorithm>

namespace cairn {

bool isWorthEntering(const DirEntry& entry)
{
    return entry.info.type == FileType::Folder
           && !isOneOf(entry.name, {stateFolderName, ".git", "__pycache__", "site-packages", "node_modules"});
}

FolderTree::Listing& FolderTree::listing(const Path& folder)
{
    const auto [place, isNew] = m_listings.try_emplace(folder.native());
    if (isNew && m_known && m_known->m_listings.contains(place->first)) {
        place->second = m_known->m_listings.at(place->first);
    } else if (isNew) {
        if (auto entries = m_fs.list(folder))
            place->second.entries = std::move(*entries);
        else
            place->second.problem = entries.error();
        std::ranges::sort(place->second.entries, naturalLess, &DirEntry::name);
    }
    return place->second;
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
    for (const DirEntry& entry : list(folder)) {
        const Path path = folder / entry.name;
        if (entry.info.type == FileType::Folder && entry.name != stateFolderName) {
            std::ranges::move(filesUnder(path), std::back_inserter(files));
        } else if (entry.info.type == FileType::File) {
            files.push_back({path, entry.info});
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
            if (entry.info.type != FileType::Folder && worthALook && isLog(m_fs, folder / entry.name))
                known.logs->push_back(folder / entry.name);
        }
    }
    return *known.logs;
}

void FolderTree::forgetBeneath(const Path& folder)
{
    // '0' is the character after '/'.
    m_listings.erase(m_listings.lower_bound(folder.native() + '/'), m_listings.lower_bound(folder.native() + '0'));
}

} // namespace cairn
