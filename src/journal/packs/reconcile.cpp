// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/packs/reconcile.h"

#include "catalog/contents/sameness.h"
#include "codec/pack/reader.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

bool wasRemovedByCairn(FileSystem& fs, const Path& pack, const Path& reference, const EarlierLedger& earlier)
{
    if (earlier.ledger.deleting.contains(reference))
        return true;
    const Path plain = withoutWrapperSuffix(realPlaceOf(fs, reference).native());
    if (!earlier.ledger.converting.contains(plain) || !exists(fs, plain).value_or(false))
        return false;
    return earlier.isOwn || unpackToSame(fs, pack, plain, {});
}

/// A change that stops between storing a pack and placing its reference leaves the original as it was.
bool neverGotItsReference(FileSystem& fs, const Path& pack, const PackLedger& earlier)
{
    const auto file = fs.open(pack);
    const std::uint64_t size = file ? pack::originalSize(**file).value_or(0) : 0;
    return std::ranges::any_of(earlier.converting, [&](const Path& plain) {
        return fs.stat(plain).value_or(FileInfo()).size == size && unpackToSame(fs, pack, plain, {});
    });
}

} // namespace

bool reconcile(FileSystem& fs, const Path& pack, const std::vector<TreeEntry>& found, const EarlierLedger& earlier,
               PackLedger& current)
{
    const pack::Id id = pack.stem();
    const auto listed = earlier.ledger.references.find(id);
    const bool isListed = listed != earlier.ledger.references.end();
    if (!isListed && found.empty() && !neverGotItsReference(fs, pack, earlier.ledger))
        return true;
    std::set<Path>& references = current.references[id];
    std::size_t newcomers = 0;
    for (const TreeEntry& file : found) {
        references.insert(file.path);
        newcomers += isListed && !listed->second.contains(file.path) ? 1 : 0;
    }
    bool isHeld = false;
    for (const Path& reference : isListed ? listed->second : std::set<Path>()) {
        const bool hasJustGone = !earlier.ledger.wasAbsent(id, reference);
        if (references.contains(reference) || (hasJustGone && wasRemovedByCairn(fs, pack, reference, earlier)))
            continue;
        if (hasJustGone && newcomers > 0) { // it has only moved
            --newcomers;
            continue;
        }
        references.insert(reference);
        current.absent[id].insert(reference);
        isHeld = true;
    }
    return isHeld;
}

Path realPlaceOf(FileSystem& fs, const Path& file)
{
    return fs.resolve(file.parent_path()).value_or(file.parent_path()) / file.filename();
}

bool liesInside(FileSystem& fs, const Path& path, const Path& folder)
{
    Path above = path.parent_path();
    while (above.has_relative_path() && !exists(fs, above).value_or(true))
        above = above.parent_path();
    const auto real = fs.resolve(above);
    return real && isWithin(*real, folder);
}

} // namespace cairn
