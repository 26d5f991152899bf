// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/treestate.h"

#include "base/digest.h"
#include "catalog/state/packeddata.h"

namespace cairn {

bool liesInAny(const Path& file, const std::set<Path>& roots)
{
    for (Path path = file; !roots.contains(path); path = path.parent_path()) {
        if (!path.has_relative_path())
            return false;
    }
    return true;
}

Result<std::uint64_t> sizeOfTree(FileSystem& fs, const Path& path)
{
    std::uint64_t bytes = 0;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path)))
        bytes += entry.info.type == FileType::File ? sizeWithPack(fs, entry.path) : 0;
    return bytes;
}

Result<std::string> stateOf(FileSystem& fs, const Path& path)
{
    if (!CAIRN_TRY(exists(fs, path)))
        return "absent";
    FastDigest digest;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path))) {
        digest.add(relativePath(entry.path, path).native());
        if (entry.info.type != FileType::Folder)
            digest.add(fmt::format("/{} {}/", entry.info.size, entry.info.modified));
    }
    return digest.hex();
}

Result<std::string> sampleOf(FileSystem& fs, const Path& path)
{
    FastDigest digest;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, path))) {
        digest.add(relativePath(entry.path, path).native());
        if (entry.info.type != FileType::File)
            continue;
        const SourcePtr file = CAIRN_TRY(fs.open(entry.path));
        const std::uint64_t length = std::min(file->size(), 64 * KiB);
        digest.add(std::to_string(file->size()));
        digest.add(CAIRN_TRY(file->head(length)));
        digest.add(CAIRN_TRY(file->readString(file->size() - length, length)));
    }
    return digest.hex();
}

} // namespace cairn
