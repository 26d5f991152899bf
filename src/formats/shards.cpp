// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/shards.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "codec/wrapper.h"

#include <map>
#include <set>

namespace cairn {
namespace {

/// `shards` are all those of one name.
std::vector<Path> unlistedIn(FileSystem& fs, const Path& indexFile, std::vector<Path> shards)
{
    const std::string text = readTextFile(fs, indexFile, maxHeaderBytes).value_or("");
    const Json index = parseJson(text, indexFile).value_or(Json());
    std::set<std::string> listed;
    for (const Json& shard : member(index, "weight_map"))
        listed.insert(shard.is_string() ? shard.get<std::string>() : "");
    const std::size_t present = std::erase_if(
        shards, [&](const Path& shard) { return listed.contains(std::string(withoutWrapperSuffix(nameOf(shard)))); });
    const auto timeOf = [&](const Path& file) { return statTarget(fs, file).value_or(FileInfo()).modified; };
    // Newer ones are of a save that did not get as far as its index.
    const auto isNewer = [written = timeOf(indexFile), &timeOf](const Path& shard) { return timeOf(shard) > written; };
    if (listed.empty() || present < listed.size() || std::ranges::any_of(shards, isNewer))
        return {};
    return shards;
}

} // namespace

std::string ShardName::nameOf(std::int64_t number) const
{
    return fmt::format("{}-{:05}-of-{:05}{}", stem, number, count, suffix);
}

std::optional<ShardName> parseShardName(std::string_view name)
{
    constexpr std::size_t digits = 5;
    const std::size_t mark = name.rfind("-of-");
    if (mark == std::string_view::npos || mark <= digits || name[mark - digits - 1] != '-'
        || name.size() < mark + 4 + digits)
        return std::nullopt;
    const auto count = parseInteger(name.substr(mark + 4, digits));
    if (!count || !parseInteger(name.substr(mark - digits, digits)) || contains(name.substr(mark), "/"))
        return std::nullopt;
    return ShardName{std::string(name.substr(0, mark - digits - 1)), *count,
                     std::string(name.substr(mark + 4 + digits))};
}

std::vector<Path> staleShardsAmong(FileSystem& fs, const std::vector<Path>& files)
{
    struct Family {
        std::vector<Path> shards;
        std::set<std::int64_t> counts;
    };
    std::map<std::string, Family> families;
    for (const Path& file : files) {
        if (const auto shard = parseShardName(withoutWrapperSuffix(file.native()))) {
            Family& family = families[shard->whole()];
            family.shards.push_back(file);
            family.counts.insert(shard->count);
        }
    }
    std::vector<Path> stale;
    for (const auto& [whole, family] : families) {
        if (family.counts.size() > 1)
            std::ranges::move(unlistedIn(fs, whole + std::string(shardIndexSuffix), family.shards),
                              std::back_inserter(stale));
    }
    return stale;
}

} // namespace cairn
