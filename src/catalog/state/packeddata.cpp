// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/packeddata.h"

#include "codec/pack/reader.h"
#include "codec/pack/stores.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

Result<> addChain(FileSystem& fs, const Path& reference, std::vector<TreeEntry>& chain)
{
    const pack::Id id = CAIRN_TRY(pack::readReference(*CAIRN_TRY(fs.open(reference)))).id;
    for (Path file = CAIRN_TRY(pack::findPack(fs, reference, id)); chain.size() < pack::longestChain;) {
        const FileInfo info = CAIRN_TRY(statTarget(fs, file));
        chain.push_back({file, info});
        const pack::Id base = CAIRN_TRY(pack::readTrailer(*CAIRN_TRY(fs.open(file)))).base;
        if (base.empty())
            break;
        file = pack::fileOf(file.parent_path(), base);
    }
    return {};
}

} // namespace

std::vector<TreeEntry> packsBehind(FileSystem& fs, const TreeEntry& file)
{
    std::vector<TreeEntry> chain;
    if (file.info.size == pack::referenceSize && hasPackSuffix(file.path.native()))
        std::ignore = addChain(fs, file.path, chain); // opening the checkpoint says what is wrong
    return chain;
}

std::uint64_t sizeWithPack(FileSystem& fs, const Path& file)
{
    const FileInfo info = fs.stat(file).value_or(FileInfo());
    const std::vector<TreeEntry> chain = packsBehind(fs, {file, info});
    return info.size + (chain.empty() ? 0 : chain[0].info.size);
}

std::vector<TreeEntry> addPackedData(FileSystem& fs, Checkpoint& checkpoint)
{
    std::vector<TreeEntry> own;
    for (const TreeEntry& file : checkpoint.files) {
        std::vector<TreeEntry> chain = packsBehind(fs, file);
        if (chain.empty())
            continue;
        checkpoint.bytes += own.emplace_back(chain[0]).info.size;
        const Path keeper = chain[0].path.parent_path().parent_path().parent_path();
        const bool isAway = !isWithin(file.path, keeper) && !isWithin(fs.resolve(file.path).value_or(keeper), keeper);
        if (isAway && !checkpoint.hasFinding(FindingCode::DataElsewhere))
            checkpoint.findings.push_back(
                {Verdict::Warning, FindingCode::DataElsewhere,
                 fmt::format("it is only a reference, and its data is in {}; restore it to make it whole",
                             keeper.native())});
        std::ranges::move(chain, std::back_inserter(checkpoint.packs));
    }
    return own;
}

} // namespace cairn
