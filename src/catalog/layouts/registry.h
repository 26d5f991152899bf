// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

inline constexpr std::string_view usualRegistryName = "checkpoint_metadata.json";

struct RegistryEntry {
    std::string id;
    std::string fileName;
    std::string createdAt; ///< ISO 8601, which sorts as text
    double sizeMb = 0;
    double score = 0;
    std::optional<double> epoch;
    Metrics metrics;
    Path storedPath;
    std::optional<Publication> publication;
};

/// One JSON file that lists the checkpoints of the model folders beside it.
struct Registry {
    Path file;
    std::map<std::string, std::vector<RegistryEntry>> models;
};

/// The registry in `folder`, told by its schema and not by its name.
std::optional<Registry> findRegistry(FolderTree& tree, const Path& folder);

/// As the trainer chooses them: the first of the highest scores, and the last made. `entries` is not empty.
const RegistryEntry& bestOf(const std::vector<RegistryEntry>& entries);
const RegistryEntry& latestOf(const std::vector<RegistryEntry>& entries);

} // namespace cairn
