// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/run.h"

#include "base/text.h"
#include "codec/wrapper.h"

#include <algorithm>
#include <set>

namespace cairn {

std::string_view nameOf(CheckpointKind kind)
{
    switch (kind) {
    case CheckpointKind::Save:
        return "save";
    case CheckpointKind::Backup:
        return "backup";
    case CheckpointKind::BestCopy:
        return "best-copy";
    case CheckpointKind::LastCopy:
        return "last-copy";
    case CheckpointKind::Kept:
        return "kept-copy";
    case CheckpointKind::Export:
        break;
    }
    return "export";
}

std::vector<Path> Checkpoint::roots() const
{
    std::vector<Path> all = companions;
    all.insert(all.begin(), path);
    return all;
}

const TreeEntry* Checkpoint::twin() const
{
    const auto found = std::ranges::find_if(files, [&](const TreeEntry& file) {
        return withoutWrapperSuffix(file.path.native()) == path.native() && file.path != path;
    });
    return found == files.end() ? nullptr : &*found;
}

std::vector<std::pair<Path, Path>> Checkpoint::twins() const
{
    std::vector<std::pair<Path, Path>> pairs;
    for (std::size_t i = 0; compressed && i < files.size(); ++i) {
        const Path plain = withoutWrapperSuffix(files[i].path.native());
        if (plain != files[i].path && std::ranges::count(files, plain, &TreeEntry::path) > 0)
            pairs.emplace_back(plain, files[i].path);
    }
    return pairs;
}

bool Checkpoint::owns(const Path& file) const
{
    return isWithin(file, path)
           || std::ranges::any_of(companions, [&](const Path& root) { return isWithin(file, root); });
}

bool Checkpoint::hasFile(std::string_view name) const
{
    return std::ranges::any_of(files,
                               [&](const TreeEntry& file) { return withoutWrapperSuffix(nameOf(file.path)) == name; });
}

std::optional<double> Checkpoint::metric(const std::string& name) const
{
    const auto found = metrics.find(name);
    return found == metrics.end() ? std::nullopt : std::optional(found->second);
}

std::string describe(const Promotion& promotion)
{
    return fmt::format("{}: {} promoted {}{}", replaceAll(promotion.time.substr(0, 16), "T", " "), promotion.user,
                       nameOf(promotion.source), promotion.note.empty() ? "" : ": " + promotion.note);
}

const Checkpoint* Run::find(const Path& checkpoint) const
{
    const auto found =
        std::ranges::find_if(checkpoints, [&](const Checkpoint& c) { return c.path.native() == checkpoint.native(); });
    return found == checkpoints.end() ? nullptr : &*found;
}

const Checkpoint* Run::owner(const Path& file) const
{
    const auto found = std::ranges::find_if(checkpoints, [&](const Checkpoint& c) { return c.owns(file); });
    return found == checkpoints.end() ? nullptr : &*found;
}

std::vector<std::string> Run::metricNames() const
{
    std::set<std::string> names;
    for (const Checkpoint& checkpoint : checkpoints) {
        for (const auto& [name, value] : checkpoint.metrics)
            names.insert(name);
    }
    return byRelevance({names.begin(), names.end()});
}

} // namespace cairn
