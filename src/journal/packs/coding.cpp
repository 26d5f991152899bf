// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/packs/coding.h"

#include "base/digest.h"
#include "base/parallel.h"
#include "codec/pack/reader.h"
#include "codec/wrapper.h"
#include "formats/regions.h"
#include "journal/packs/chains.h"
#include "journal/staging.h"

#include <algorithm>

namespace cairn {
namespace {

Result<pack::Reference> writeAndMatch(FileSystem& fs, const pack::Input& input, const Path& staged,
                                      const FileInfo& like, Task& task)
{
    pack::Reference reference;
    CAIRN_TRY(writeDurably(fs, staged, like, [&](ByteSink& sink) -> Result<> {
        reference = CAIRN_TRY(pack::write(input, sink, task));
        return {};
    }));
    const auto written = pack::Reader::openOver(CAIRN_TRY(fs.open(staged)), input.base);
    CAIRN_TRY(requireMatch(input.source->path(),
                           written ? holdSameBytes(*written, input.source, task) : Failure(written.error())));
    return reference;
}

Result<std::shared_ptr<pack::Reader>> openPack(FileSystem& fs, const Path& file)
{
    return pack::Reader::open(CAIRN_TRY(fs.open(file)));
}

Result<std::pair<SourcePtr, pack::Id>> baseFrom(FileSystem& fs, const Path& store, const Path& neighbour)
{
    pack::Id id = CAIRN_TRY(pack::readReference(*CAIRN_TRY(fs.open(neighbour)))).id;
    const auto base = CAIRN_TRY(openPack(fs, pack::fileOf(store, id)));
    if (base->chainLength() == pack::longestChain)
        return fail(ErrorKind::Refused, neighbour, "its chain is full");
    return std::pair(SourcePtr(base), std::move(id));
}

/// Identical files share a pack. That is checked byte for byte, and so never rests on the id.
Result<pack::Id> putInStore(FileSystem& fs, const Path& staged, const SourcePtr& original, const Path& store,
                            pack::Id id, const Task& task)
{
    for (Task quiet = task.quiet(); CAIRN_TRY(exists(fs, pack::fileOf(store, id)));) {
        if (const auto other = openPack(fs, pack::fileOf(store, id));
            other && holdSameBytes(*other, original, quiet).value_or(false)) {
            CAIRN_TRY(fs.remove(staged));
            CAIRN_TRY(fs.syncFolder(store)); // whoever put it there may have been killed before this
            return id;
        }
        CAIRN_TRY(task.check());
        FastDigest next;
        next.add(id);
        id = next.hex();
    }
    CAIRN_TRY(makeFolders(fs, store));
    CAIRN_TRY(moveDurably(fs, staged, pack::fileOf(store, id)));
    return id;
}

/// The attributes for the pack of `file`, which leaves the folders that kept others from reading it.
FileInfo asPrivateAs(FileSystem& fs, const Path& file, FileInfo like, const Path& store)
{
    for (Path folder = file.parent_path(); !isWithin(store, folder); folder = folder.parent_path()) {
        const FileInfo info = fs.stat(folder).value_or(FileInfo());
        const bool admitsOthers = (info.mode & 0001) != 0;
        const bool admitsGroup = info.group == like.group ? (info.mode & 0010) != 0 : admitsOthers;
        like.mode &= (admitsOthers ? 0007U : 0U) | (admitsGroup ? 0070U : 0U) | 0700U;
    }
    return like;
}

class Clearer {
public:
    Clearer(FileSystem& fs, const Chains& chains, const Path& home, Task& task)
        : m_fs(fs)
        , m_chains(chains)
        , m_staged(stagingFolder(home) / "rebased")
        , m_task(task)
    {
    }

    /// What needs no re-basing goes first, since that makes room for the rest.
    Result<> run()
    {
        std::vector<Chains::Clearing> clearings;
        for (const Path& root : m_chains.roots())
            CAIRN_TRY(removeUnneeded(clearings.emplace_back(m_chains.clearingOf(root))));
        Result<> outcome;
        for (const Chains::Clearing& clearing : clearings) {
            if (Result<> cleared = clear(clearing); outcome)
                outcome = std::move(cleared);
        }
        return outcome;
    }

private:
    Result<> clear(const Chains::Clearing& clearing)
    {
        for (const auto& [file, base] : clearing.rebasings) {
            Result<> rebased = rebase(file, base);
            std::ignore = removeTree(m_fs, m_staged);
            std::ignore = m_fs.remove(m_staged.parent_path()); // unless an open change has copies there
            CAIRN_TRY(std::move(rebased));
            m_detached.insert(file);
            CAIRN_TRY(removeUnneeded(clearing));
        }
        return {};
    }

    Result<> rebase(const Path& file, const Path& base)
    {
        const pack::Input input = CAIRN_TRY(rebasingInput(m_fs, file, base, m_task));
        m_task.describe("Re-basing packed checkpoints");
        m_task.begin(2 * input.source->size());
        CAIRN_TRY(makeFolders(m_fs, m_staged.parent_path()));
        CAIRN_TRY(removeTree(m_fs, m_staged));
        CAIRN_TRY(writeAndMatch(m_fs, input, m_staged, m_chains.packs().at(file).info, m_task));
        CAIRN_TRY(m_fs.rename(m_staged, file));
        CAIRN_TRY(m_fs.syncFolder(m_staged.parent_path()));
        return m_fs.syncFolder(file.parent_path());
    }

    Result<> removeUnneeded(const Chains::Clearing& clearing)
    {
        for (std::size_t i = clearing.unused.size(); i-- > 0;) {
            const Path& file = clearing.unused[i];
            const auto isDetached = [&](const Path& pack) { return m_detached.contains(pack); };
            if (isDetached(file) || !std::ranges::all_of(m_chains.packs().at(file).dependents, isDetached))
                continue;
            // An earlier Cairn may have been killed between re-basing a dependent and making that durable.
            if (const Result<> synced = m_fs.syncFolder(file.parent_path()); !synced.failedAs(ErrorKind::NoSpace))
                CAIRN_TRY(synced);
            CAIRN_TRY(m_fs.remove(file));
            m_detached.insert(file);
        }
        return {};
    }

    FileSystem& m_fs;
    const Chains& m_chains;
    Path m_staged;
    Task& m_task;
    std::set<Path> m_detached; ///< re-based or removed, so that they no longer need the base that they had
};

} // namespace

Result<> stagePacked(FileSystem& fs, const Path& from, const Path& staged, Task& task)
{
    const pack::Input input = CAIRN_TRY(packInput(CAIRN_TRY(fs.open(from)), nullptr, task));
    CAIRN_TRY(stagePackOf(fs, input, from, {}, staged, task));
    return {};
}

Result<std::uint64_t> stageReference(FileSystem& fs, const Path& from, const Path& staged, const Path& store,
                                     const Path& neighbour, Task& task)
{
    const auto [base, baseId] = baseFrom(fs, store, neighbour).value_or(std::pair(nullptr, ""));
    pack::Input input = CAIRN_TRY(packInput(CAIRN_TRY(fs.open(from)), base, task));
    input.baseId = baseId;
    pack::Reference written = CAIRN_TRY(stagePackOf(fs, input, from, store, staged, task));
    const std::uint64_t size = CAIRN_TRY(fs.stat(staged)).size;
    written.id = CAIRN_TRY(putInStore(fs, staged, input.source, store, written.id, task));

    CAIRN_TRY(stageReferenceTo(fs, written, from, staged));
    return size + pack::referenceSize;
}

Result<pack::Reference> stagePackOf(FileSystem& fs, const pack::Input& input, const Path& original, const Path& store,
                                    const Path& staged, Task& task)
{
    const FileInfo like = CAIRN_TRY(fs.stat(original));
    return writeAndMatch(fs, input, staged, store.empty() ? like : asPrivateAs(fs, original, like, store), task);
}

Result<> stageReferenceTo(FileSystem& fs, const pack::Reference& reference, const Path& original, const Path& staged)
{
    const std::string bytes = pack::referenceBytes(reference);
    CAIRN_TRY(
        writeDurably(fs, staged, CAIRN_TRY(fs.stat(original)), [&](ByteSink& sink) { return sink.write(bytes); }));
    return requireMatch(original, CAIRN_TRY(readFile(fs, staged, KiB)) == bytes);
}

Result<pack::Input> rebasingInput(FileSystem& fs, const Path& pack, const Path& base, const Task& task)
{
    const SourcePtr under = base.empty() ? nullptr : CAIRN_TRY(openPack(fs, base));
    pack::Input input = CAIRN_TRY(packInput(CAIRN_TRY(openPack(fs, pack)), under, task));
    input.baseId = base.stem();
    return input;
}

Result<> clearUnusedPacks(FileSystem& fs, const Chains& chains, const Path& home, Task& task)
{
    return Clearer(fs, chains, home, task).run();
}

} // namespace cairn
