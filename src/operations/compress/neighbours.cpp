// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/compress/neighbours.h"

#include "base/text.h"
#include "catalog/inference/fields.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/state/packeddata.h"
#include "codec/pack/container.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t smallestWorthAReference = 8 * KiB; // a reference takes a block of the disk itself

struct Member {
    Path path;
    bool isWanted = false;
    std::size_t chainLength = 0; ///< 0 until it is in a chain
};

/// What a file has in common with its counterparts in the other checkpoints.
std::string partOf(const Checkpoint& checkpoint, const Path& file)
{
    std::string name(withoutWrapperSuffix(checkpoint.nameWithin(file).native()));
    if (file == checkpoint.path)
        return {};
    if (checkpoint.isFolder && checkpoint.companions.empty())
        return replaceAll(name, fmt::format("step{}/", checkpoint.step.value_or(0)), "");
    // The number of a rank stays.
    std::string part = skeletonOf(name);
    for (const std::string& term : termsOf(name))
        part += term.starts_with("rank") ? term : "";
    return part;
}

/// Each lists the same part of a series of checkpoints, oldest first.
std::map<std::string, std::vector<Member>> linesOf(FileSystem& fs, const Run& run, bool isLoose,
                                                   const std::set<Path>& wanted)
{
    std::map<std::string, std::vector<Member>> lines;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (isLoose ? checkpoint.isFolder : !checkpoint.isOriginal())
            continue;
        for (const TreeEntry& file : checkpoint.files) {
            const bool isWanted = wanted.contains(file.path);
            const std::size_t length = packsBehind(fs, file).size();
            const bool mayJoin =
                file.info.size >= smallestWorthAReference && (isWanted || !hasWrapperSuffix(file.path.native()));
            if (length > 0 || mayJoin)
                lines[checkpoint.series + '\n' + partOf(checkpoint, file.path)].push_back(
                    {file.path, isWanted, isWanted ? 0 : length});
        }
    }
    return lines;
}

} // namespace

std::vector<ChainPlace> placeInChains(FileSystem& fs, const Run& run, bool isLoose, const std::vector<Path>& files)
{
    std::set<Path> unplaced(files.begin(), files.end());
    std::vector<ChainPlace> placed;
    const auto hasRoom = [](const Member* base) {
        return base && base->chainLength > 0 && base->chainLength < pack::longestChain;
    };
    const auto place = [&](Member& member, const Member* base) {
        member.chainLength = base ? base->chainLength + 1 : 1;
        placed.push_back({member.path, true, base ? base->path : Path()});
        unplaced.erase(member.path);
    };
    for (auto& [part, line] : linesOf(fs, run, isLoose, unplaced)) {
        if (line.size() < 2)
            continue;
        std::erase_if(line, [](const Member& member) { return !member.isWanted && member.chainLength == 0; });
        for (std::size_t i = 1; i < line.size(); ++i) {
            if (line[i].isWanted && hasRoom(&line[i - 1]))
                place(line[i], &line[i - 1]);
        }
        for (std::size_t i = line.size(); i-- > 0;) {
            if (const Member* later = i + 1 < line.size() ? &line[i + 1] : nullptr; line[i].chainLength == 0)
                place(line[i], hasRoom(later) ? later : nullptr);
        }
    }
    for (const Path& file : files) {
        if (unplaced.contains(file))
            placed.push_back({file});
    }
    return placed;
}

} // namespace cairn
