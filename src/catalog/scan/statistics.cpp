// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/statistics.h"

#include "catalog/layouts/registry.h"
#include "formats/roles.h"

#include <set>

namespace cairn {
namespace {

ModelStatistics statisticsOf(const std::vector<RegistryEntry>& entries)
{
    ModelStatistics statistics{entries.size(),      0, "performance_score", bestOf(entries).score, bestOf(entries).id,
                               latestOf(entries).id};
    for (const RegistryEntry& entry : entries)
        statistics.sizeMb += entry.sizeMb;
    return statistics;
}

ModelStatistics statisticsOf(const Run& run)
{
    const auto idOf = [&](const Path& path) {
        const Checkpoint* checkpoint = run.find(path);
        return checkpoint && !checkpoint->isFolder ? std::string(stemOf(nameOf(path))) : nameOf(path);
    };
    ModelStatistics statistics{run.checkpoints.size(), 0, run.metric ? run.metric->name : "", {}, idOf(run.best),
                               idOf(run.latest)};
    for (const Checkpoint& checkpoint : run.checkpoints)
        statistics.sizeMb += double(checkpoint.bytes) / MiB;
    if (const Checkpoint* best = run.find(run.best))
        statistics.bestValue = best->metric(statistics.metric);
    return statistics;
}

} // namespace

std::map<std::string, ModelStatistics> statisticsOf(FileSystem& fs, const Path& folder, const std::vector<Run>& runs)
{
    const auto keyOf = [&](const Path& run) {
        return isWithin(folder, run) ? nameOf(run) : relativePath(run, folder).native();
    };
    std::map<std::string, ModelStatistics> models;
    std::set<Path> homes{folder};
    for (const Run& run : runs) {
        if (run.layout == "registry")
            homes.insert(run.home);
        else
            models[keyOf(run.shownAs(run.path))] = statisticsOf(run);
    }
    FolderTree tree(fs);
    for (const Path& home : homes) {
        const Registry registry = findRegistry(tree, home).value_or(Registry());
        for (const auto& [model, entries] : registry.models) {
            if (isWithin(home / model, folder) || isWithin(folder, home / model))
                models[keyOf(home / model)] = statisticsOf(entries);
        }
    }
    return models;
}

} // namespace cairn
