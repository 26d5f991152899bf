// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/fingerprints.h"

#include "base/digest.h"
#include "catalog/foldertree.h"

#include <algorithm>

namespace cairn {

Result<Fingerprints> fingerprintsOf(FileSystem& fs, const Path& folder, const Task& task)
{
    Fingerprints prints;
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
