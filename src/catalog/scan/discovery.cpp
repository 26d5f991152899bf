// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/discovery.h"

#include "catalog/inference/parts.h"
#include "codec/wrapper.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {

bool Holding::owns(const Path& path) const
{
    return std::ranges::any_of(checkpoints, [&](const Checkpoint& checkpoint) { return checkpoint.owns(path); })
           || std::ranges::any_of(leftovers, [&](const Leftover& leftover) { return isWithin(path, leftover.path); });
}

void addFiles(Checkpoint& checkpoint, std::vector<TreeEntry> files)
{
    if (checkpoint.files.empty() && !files.empty())
        checkpoint.modified = files[0].info.modified;
    for (const TreeEntry& file : files) {
        checkpoint.bytes += file.info.size;
        checkpoint.modified = std::max(checkpoint.modified, file.info.modified);
        const std::string_view path = file.path.native();
        checkpoint.compressed = checkpoint.compressed || hasWrapperSuffix(path);
        const bool isInOptimizerFolder =
            checkpoint.isFolder && !optimizerFolderOf(path, checkpoint.path.native()).empty();
        if (isInOptimizerFolder || roleOfFile(path.substr(path.rfind('/') + 1)) == Role::Optimizer) {
            checkpoint.resumable = true;
            checkpoint.optimizerBytes += file.info.size;
        }
    }
    if (checkpoint.files.empty())
        checkpoint.files = std::move(files);
    else
        std::ranges::move(files, std::back_inserter(checkpoint.files));
}

Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind,
                        const Numbering& numbering)
{
    Checkpoint checkpoint;
    checkpoint.path = path;
    checkpoint.kind = kind;
    checkpoint.isFolder = info.type == FileType::Folder;
    checkpoint.modified = info.modified;
    if (checkpoint.isFolder)
        addFiles(checkpoint, tree.filesUnder(path));
    else
        addFiles(checkpoint, {{path, info.type == FileType::Link ? statTarget(tree.fs(), path).value_or(info) : info}});
    if (checkpoint.isFolder && tree.problem(path))
        checkpoint.findings.push_back(findingOf(*tree.problem(path), path.parent_path()));

    const ParsedName& name = numbering.name;
    checkpoint.step = name.step;
    checkpoint.epoch = numbering.fractionalEpoch ? numbering.fractionalEpoch : std::optional<double>(name.epoch);
    checkpoint.counter = name.counter;
    checkpoint.metrics = name.metrics;
    checkpoint.basis = numbering.basis;
    const std::string fullName = nameOf(path);
    if (!checkpoint.isFolder)
        checkpoint.series = name.series + '.' + extensionOf(fullName);
    else // dated folders are usually separate experiments
        checkpoint.series = (name.stamped ? std::string(withoutBackupSuffix(fullName)) : name.series) + '/';
    return checkpoint;
}

Checkpoint checkpointAt(FolderTree& tree, const Path& path, const FileInfo& info, CheckpointKind kind)
{
    const std::string name = nameOf(path);
    const std::string_view stem =
        withoutBackupSuffix(info.type == FileType::Folder ? std::string_view(name) : stemOf(name));
    Numbering numbering{parseName(stem)};
    numbering.basis = basisOf(stem, numbering.name);
    return checkpointAt(tree, path, info, kind, numbering);
}

void addOrPairTwin(std::vector<Checkpoint>& checkpoints, Checkpoint checkpoint)
{
    const std::string_view plain = withoutWrapperSuffix(checkpoint.path.native());
    // They come in the order of their names, so only names that begin alike lie between twins.
    for (std::size_t i = checkpoints.size(); checkpoint.compressed && i-- > 0;) {
        const std::string& other = checkpoints[i].path.native();
        if (other == plain)
            return addPart(checkpoints[i], checkpoint);
        if (!other.starts_with(plain))
            break;
    }
    checkpoints.push_back(std::move(checkpoint));
}

Leftover leftoverAt(FolderTree& tree, const Path& path, const FileInfo& info, std::string reason)
{
    const Checkpoint measured = checkpointAt(tree, path, info, CheckpointKind::Save);
    return {path, std::move(reason), {}, measured.bytes, measured.modified};
}

} // namespace cairn
