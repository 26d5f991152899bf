// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/packs/chains.h"

#include "catalog/state/runstate.h"
#include "codec/pack/reader.h"
#include "journal/packs/coding.h"
#include "journal/packs/reconcile.h"

#include <algorithm>

namespace cairn {
namespace {

bool isRealFolder(FileSystem& fs, const Path& path)
{
    return fs.stat(path).value_or(FileInfo()).type == FileType::Folder;
}

/// The runs of a registry keep their packs to themselves, but have no lock of their own.
Result<std::vector<Path>> storesOf(FileSystem& fs, const Path& home)
{
    std::vector<Path> stores;
    const auto hasStore = [&](const Path& run) {
        return isRealFolder(fs, stateFolder(run)) && isRealFolder(fs, pack::storeOf(run));
    };
    if (hasStore(home))
        stores.push_back(pack::storeOf(home));
    for (const DirEntry& entry : CAIRN_TRY(fs.list(home))) {
        if (const Path run = home / entry.name;
            entry.info.type == FileType::Folder && hasStore(run) && !CAIRN_TRY(exists(fs, stateFolder(run) / "lock")))
            stores.push_back(pack::storeOf(run));
    }
    return stores;
}

} // namespace

Result<> Chains::survey(const Path& home, const Ledgers& own)
{
    const std::vector<Path> stores = CAIRN_TRY(storesOf(*m_fs, home));
    if (stores.empty())
        return {};
    References references = CAIRN_TRY(referencesBeneath(*m_fs, home));
    std::map<Path, Pack> found;
    std::vector<Path> unindexed;
    Ledgers ledgers;
    for (const Path& store : stores) {
        const Path keeper = store.parent_path().parent_path();
        const bool isOwn = own.contains(keeper);
        const PackLedger earlier = isOwn ? own.at(keeper) : CAIRN_TRY(readPackLedger(*m_fs, keeper));
        CAIRN_TRY(addListedReferences(*m_fs, earlier, references));
        PackLedger& ledger = ledgers[keeper];
        for (const DirEntry& entry : CAIRN_TRY(m_fs->list(store))) {
            if (entry.info.type != FileType::File || !isPackName(entry.name))
                continue;
            const Path file = store / entry.name;
            const auto index = pack::readIndex(*CAIRN_TRY(m_fs->open(file)));
            if (index.failedAs(ErrorKind::Corrupt))
                unindexed.push_back(file);
            const pack::Id base = index.failedAs(ErrorKind::Corrupt) ? "" : CAIRN_TRY(index).trailer.base;
            Pack& each = found[file] = {home, entry.info, base.empty() ? Path() : pack::fileOf(store, base)};
            for (const TreeEntry& reference : references[file.stem()])
                each.references.emplace_back(reference.info.device, reference.info.inode);
            each.isHeld = reconcile(*m_fs, file, references[file.stem()], {earlier, isOwn}, ledger);
        }
    }
    std::map<FileIdentity, std::set<Path>> roots;
    for (auto& [file, each] : found) {
        if (found.contains(each.base))
            found[each.base].dependents.push_back(file);
        Path root = file;
        for (std::size_t length = 1; found.contains(found[root].base); root = Path(found[root].base)) {
            if (++length > pack::longestChain)
                return corrupt(file, "its chain has more than {} packs", pack::longestChain);
        }
        // Mending it by hand would need its base, and there is no telling which that is.
        if ((each.isHeld || !each.references.empty()) && std::ranges::count(unindexed, root) > 0)
            return corrupt(root, "the index of the pack is damaged");
        for (const FileIdentity& reference : each.references)
            roots[reference].insert(root);
    }
    m_packs.merge(found);
    m_rootsByReference.merge(roots);
    m_ledgers.merge(ledgers);
    return {};
}

void Chains::giveUp(const Path& pack)
{
    const auto found = m_packs.find(pack);
    if (found == m_packs.end() || !found->second.references.empty())
        return;
    found->second.isHeld = false;
    PackLedger& ledger = m_ledgers[pack.parent_path().parent_path().parent_path()];
    ledger.references[pack.stem()].clear();
    ledger.absent.erase(pack.stem());
}

std::vector<Path> Chains::roots() const
{
    std::vector<Path> all;
    for (const auto& [file, each] : m_packs) {
        if (!m_packs.contains(each.base))
            all.push_back(file);
    }
    return all;
}

const std::set<Path>* Chains::rootsKeptBy(FileIdentity file) const
{
    const auto found = m_rootsByReference.find(file);
    return found == m_rootsByReference.end() ? nullptr : &found->second;
}

/// A new base is the nearest that stays among the old ones, or else the first pack that lost them all. So no chain
/// grows.
Chains::Clearing Chains::clearingOf(const Path& root, const std::function<bool(const FileIdentity&)>& isGone) const
{
    Clearing clearing;
    Path newRoot;
    std::vector<Rebasing> queue{{root, {}}};
    for (std::size_t i = 0; i < queue.size(); ++i) {
        const auto [file, nearest] = queue[i];
        const Pack& each = m_packs.at(file);
        const bool stays = each.isHeld || std::ranges::any_of(each.references, [&](const FileIdentity& r) {
                               return !isGone || !isGone(r);
                           });
        if (!stays)
            clearing.unused.push_back(file);
        else if (file != root && nearest != each.base)
            clearing.rebasings.push_back({file, nearest.empty() ? newRoot : nearest});
        if (stays && newRoot.empty())
            newRoot = file;
        for (const Path& dependent : each.dependents)
            queue.push_back({dependent, stays ? file : nearest});
    }
    return clearing;
}

std::uint64_t Chains::gainFrom(const Clearing& clearing, const Task& task) const
{
    std::uint64_t gain = 0;
    std::uint64_t loss = 0;
    for (const Path& file : clearing.unused)
        gain += m_packs.at(file).info.links > 1 ? 0 : m_packs.at(file).info.allocated;
    for (const auto& [file, base] : clearing.rebasings) {
        // Two estimates from the same samples, since their errors cancel.
        const auto before = estimate(file, m_packs.at(file).base, task);
        const auto after = estimate(file, base, task);
        if (!before || !after)
            return 0;
        gain += *before;
        loss += *after;
    }
    return gain - std::min(gain, loss);
}

Result<std::uint64_t> Chains::estimate(const Path& pack, const Path& base, const Task& task) const
{
    if (const auto known = m_estimates.find({pack, base}); known != m_estimates.end())
        return known->second;
    const std::uint64_t size = CAIRN_TRY(pack::estimateSize(CAIRN_TRY(rebasingInput(*m_fs, pack, base, task)), task));
    return m_estimates[{pack, base}] = size;
}

} // namespace cairn
