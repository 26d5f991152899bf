// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

/// `model-00002-of-00003.safetensors`
struct ShardName {
    std::string stem;
    std::int64_t count = 0;
    std::string suffix;

    std::string nameOf(std::int64_t number) const;
    /// What the file would be called if it were not sharded.
    std::string whole() const { return stem + suffix; }
};

std::optional<ShardName> parseShardName(std::string_view name);

inline constexpr std::string_view shardIndexSuffix = ".index.json";

/// The shards among `files` of an earlier save, which a later one with another number of shards was written over.
/// They are those that its index does not list, and that are no newer than it. Reads an index only if there may be any.
std::vector<Path> staleShardsAmong(FileSystem& fs, const std::vector<Path>& files);

} // namespace cairn
