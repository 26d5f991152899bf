// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/fingerprints.h"

#include "base/digest.h"
#include "catalog/scan/foldertree.h"
#include "catalog/scan/links.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// Whether a link leads to a folder that is not among those `followed` so far, to which it then adds it.
bool mayLeadToSaves(FileSystem& fs, const Path& link, std::set<Path>& followed)
{
    const auto target = leadsToInput(link) ? std::nullopt : linkedFolder(fs, link);
    const auto overlaps = [&](const Path& known) { return isWithin(*target, known) || isWithin(known, *target); };
    return target && std::ranges::none_of(followed, overlaps) && followed.insert(*target).second;
}

} // namespace

Result<Fingerprints> fingerprintsOf(FileSystem& fs, const Path& folder, const Task& task)
{
    Fingerprints prints;
    std::set<Path> followed{folder};
    for (std::vector<Path> pending{folder}; !pending.empty();) {
        CAIRN_TRY(task.check());
        const Path current = std::move(pending.back());
        pending.pop_back();
        std::vector<DirEntry> entries = fs.list(current).value_or(std::vector<DirEntry>());
        std::ranges::sort(entries, {}, &DirEntry::name);
        const bool isState = nameOf(current) == stateFolderName; // a change there shows in the time of a subfolder
        Fingerprint& print = prints[current];
        FastDigest digest;
        for (const DirEntry& entry : entries) {
            digest.add(entry.name);
            if (entry.info.type == FileType::Link && mayLeadToSaves(fs, current / entry.name, followed))
                pending.push_back(current / entry.name);
            if (entry.info.type != FileType::Folder || isState) {
                digest.add(fmt::format("/{} {}/", entry.info.size, entry.info.modified));
                print.newest = std::max(print.newest, entry.info.modified);
            } else if (isWorthEntering(entry) || entry.name == stateFolderName) {
                pending.push_back(current / entry.name);
            }
        }
        print.digest = digest.hex();
    }
    return prints;
}

std::vector<Path> changedFolders(const Fingerprints& before, const Fingerprints& after)
{
    std::vector<Path> changed;
    for (const auto& [folder, print] : after) {
        if (const auto old = before.find(folder); old == before.end() || old->second.digest != print.digest)
            changed.push_back(folder);
    }
    for (const auto& [folder, print] : before) {
        if (!after.contains(folder))
            changed.push_back(folder);
    }
    return changed;
}

} // namespace cairn
