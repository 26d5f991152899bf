// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/disk/duplicates.h"

#include "api/values/run.h"
#include "base/digest.h"
#include "base/text.h"
#include "catalog/scan/foldertree.h"
#include "codec/pack/container.h"
#include "formats/roles.h"
#include "formats/spanning.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

using Group = std::vector<TreeEntry>;

bool holdsWeights(const DirEntry& file)
{
    const bool isReference = file.info.size == pack::referenceSize && file.name.ends_with(pack::suffix);
    const bool isNamedSo = hasCheckpointExtension(file.name) || isRawTensorData(file.name);
    return file.info.type == FileType::File && file.info.size > 0 && !isReference && isNamedSo
           && roleOfFile(file.name) == Role::Weights;
}

Result<std::vector<Group>> groupsBySize(FileSystem& fs, const Path& top, std::vector<Error>& problems, const Task& task)
{
    std::map<std::uint64_t, Group> bySize;
    for (std::vector<Path> folders{top}; !folders.empty();) {
        CAIRN_TRY(task.check());
        const Path folder = std::move(folders.back());
        folders.pop_back();
        const auto entries = fs.list(folder);
        if (!entries && folder == top)
            return Failure(entries.error());
        if (!entries)
            problems.push_back(entries.error());
        for (const DirEntry& entry : entries.value_or(std::vector<DirEntry>())) {
            if (isWorthEntering(entry) && !entry.name.ends_with(archiveSuffix))
                folders.push_back(folder / entry.name);
            else if (holdsWeights(entry))
                bySize[entry.info.size].push_back({folder / entry.name, entry.info});
        }
    }
    std::vector<Group> groups;
    for (auto& [size, group] : bySize) {
        std::ranges::sort(group, naturalLess,
                          [](const TreeEntry& file) { return std::string_view(file.path.native()); });
        if (group.size() > 1)
            groups.push_back(std::move(group));
    }
    return groups;
}

/// Spread over the file, since the saves of one run have the same size, and may begin and end alike.
Result<std::string> spreadSampleOf(FileSystem& fs, const Path& file)
{
    constexpr std::uint64_t samples = 8;
    const SourcePtr source = CAIRN_TRY(fs.open(file));
    const std::uint64_t length = std::min(source->size(), 4 * KiB);
    FastDigest digest;
    for (std::uint64_t i = 1; i <= samples; ++i)
        digest.add(CAIRN_TRY(source->readString((source->size() - length) * i / samples, length)));
    return digest.hex();
}

/// Splits each group by a key, and drops what is then alone. A file that has no key becomes a problem.
Result<std::vector<Group>> refined(const std::vector<Group>& groups,
                                   const std::function<Result<std::string>(const TreeEntry&)>& keyOf,
                                   std::vector<Error>& problems, const Task& task)
{
    std::vector<Group> finer;
    for (const Group& group : groups) {
        std::map<std::string, Group> byKey;
        for (const TreeEntry& file : group) {
            const auto key = keyOf(file);
            CAIRN_TRY(task.check());
            if (key)
                byKey[*key].push_back(file);
            else
                problems.push_back(key.error());
        }
        for (auto& [key, part] : byKey) {
            if (part.size() > 1)
                finer.push_back(std::move(part));
        }
    }
    return finer;
}

/// Hard links and reflinks take no space of their own.
void dropSharers(FileSystem& fs, std::vector<Group>& groups)
{
    for (Group& group : groups) {
        std::set<std::string> seen;
        std::erase_if(group, [&](const TreeEntry& file) {
            const std::string blocks = fs.sharedBlocksOf(file.path);
            return !seen.insert(fmt::format("{} {}", file.info.device,
                                            blocks.empty() ? std::to_string(file.info.inode) : blocks))
                        .second;
        });
    }
    std::erase_if(groups, [](const Group& group) { return group.size() < 2; });
}

} // namespace

Result<std::string> DuplicateFinder::digestOfFile(const TreeEntry& file, Task& task)
{
    const FileInfo& info = file.info;
    const std::string key =
        fmt::format("{} {} {} {} {}", info.device, info.inode, info.size, info.modified, info.touched);
    {
        const std::scoped_lock lock(m_mutex);
        if (const auto known = m_digests.find(key); known != m_digests.end())
            return known->second;
    }
    task.describe("Comparing " + nameOf(file.path));
    const std::string digest = CAIRN_TRY(digestOf(*CAIRN_TRY(m_fs.open(file.path)), task));
    const std::scoped_lock lock(m_mutex);
    return m_digests[key] = digest;
}

Result<Duplicates> DuplicateFinder::find(const Path& folder, Task& task)
{
    Duplicates found;
    task.describe("Looking for duplicates");
    std::vector<Group> groups = CAIRN_TRY(groupsBySize(m_fs, folder, found.problems, task));
    groups = CAIRN_TRY(
        refined(groups, [&](const TreeEntry& file) { return spreadSampleOf(m_fs, file.path); }, found.problems, task));
    dropSharers(m_fs, groups);

    std::uint64_t bytes = 0;
    for (const Group& group : groups)
        bytes += group.size() * group[0].info.size;
    task.begin(bytes);
    groups = CAIRN_TRY(
        refined(groups, [&](const TreeEntry& file) { return digestOfFile(file, task); }, found.problems, task));

    for (const Group& group : groups) {
        DuplicateGroup& made = found.groups.emplace_back(DuplicateGroup{.bytes = group[0].info.size});
        std::ranges::transform(group, std::back_inserter(made.paths), &TreeEntry::path);
    }
    std::ranges::sort(found.groups, [](const DuplicateGroup& a, const DuplicateGroup& b) {
        const auto waste = [](const DuplicateGroup& group) { return group.bytes * (group.paths.size() - 1); };
        return waste(a) != waste(b) ? waste(a) > waste(b) : naturalLess(a.paths[0].native(), b.paths[0].native());
    });
    found.canShareBlocks = !found.groups.empty() && m_fs.requireSharing(found.groups[0].paths[0]);
    return found;
}

} // namespace cairn
