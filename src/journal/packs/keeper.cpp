// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/packs/keeper.h"

#include "codec/pack/stores.h"
#include "journal/packs/coding.h"
#include "journal/packs/reconcile.h"
#include "journal/treestate.h"

#include <algorithm>

namespace cairn {

PackKeeper::PackKeeper(FileSystem& fs, const RunChange& change, const std::vector<RunChange>& all, bool permanent)
    : m_fs(fs)
    , m_change(change)
{
    Chains chains(fs);
    if (!chains.survey(change.run))
        return; // finish() will meet the same error
    m_ledgers = chains.ledgers();
    for (const Step& step : change.steps) {
        if (const auto* transcode = step.as<TranscodeStep>(); transcode && !transcode->store.empty())
            m_ledgers.try_emplace(transcode->store.parent_path().parent_path());
    }
    if (m_ledgers.empty())
        return;
    for (const auto& [reference, file] : change.outsideReferences) {
        if (const auto ledger = m_ledgers.find(file.parent_path().parent_path().parent_path());
            ledger != m_ledgers.end())
            ledger->second.references[file.stem()].insert(reference);
    }
    std::set<Path> doomed;
    noteIntent(change, permanent, doomed);
    for (const RunChange& other : all) { // its references may lie behind a mount
        if (change.isWitness && &other != &change)
            noteIntent(other, permanent, doomed);
    }
    for (auto& [keeper, ledger] : m_ledgers) {
        for (const auto& [id, references] : ledger.references) {
            for (const Path& reference : references) {
                if (!doomed.empty() && !ledger.wasAbsent(id, reference)
                    && liesInAny(realPlaceOf(fs, reference), doomed))
                    ledger.deleting.insert(reference);
            }
        }
        const Path spare = spareLedgerFile(keeper);
        const bool isFull = write(keeper, ledger).failedAs(ErrorKind::NoSpace);
        if (isFull && !ledger.deleting.empty() && !spare.empty() && makeFolders(fs, spare.parent_path()))
            std::ignore = writeAtomically(fs, spare, ledgerText(ledger, keeper));
    }
}

void PackKeeper::noteIntent(const RunChange& change, bool deletes, std::set<Path>& doomed)
{
    for (const Step& step : change.steps) {
        if (step.is<PurgeStep>() || (step.is<TrashStep>() && deletes))
            doomed.insert(step.path);
        const auto* transcode = step.as<TranscodeStep>();
        if (!transcode)
            continue;
        for (auto& [keeper, ledger] : m_ledgers) {
            if (change.run != m_change.run || isWithin(step.path, keeper))
                ledger.converting.insert(transcode->compresses ? step.path : transcode->output);
        }
    }
}

Result<> PackKeeper::finish(Task& task)
{
    Chains chains(m_fs);
    CAIRN_TRY(chains.survey(m_change.run, m_ledgers));
    for (const Path& pack : m_change.givesUp)
        chains.giveUp(pack);
    for (const auto& [keeper, ledger] : chains.ledgers())
        std::ignore = write(keeper, ledger);
    Result<> cleared = clearUnusedPacks(m_fs, chains, m_change.run, task);
    for (auto [keeper, ledger] : chains.ledgers()) {
        const Path store = pack::storeOf(keeper);
        const auto isCleared = [&](const auto& entry) {
            return entry.second.empty() && !exists(m_fs, pack::fileOf(store, entry.first)).value_or(true);
        };
        // A pack that a power cut brought back would otherwise be an orphan.
        if (std::ranges::any_of(ledger.references, isCleared) && m_fs.syncFolder(store))
            std::erase_if(ledger.references, isCleared);
        std::ignore = write(keeper, ledger);
        if (!ledger.references.empty())
            pack::rememberStore(store);
    }
    return cleared;
}

Result<> PackKeeper::write(const Path& keeper, const PackLedger& ledger)
{
    const Path file = ledgerFile(keeper);
    if (ledger == PackLedger())
        return CAIRN_TRY(exists(m_fs, file)) ? m_fs.remove(file) : Result<>();
    if (readPackLedger(m_fs, keeper) == ledger)
        return {};
    CAIRN_TRY(makeFolders(m_fs, file.parent_path()));
    CAIRN_TRY(writeAtomically(m_fs, file, ledgerText(ledger, keeper)));
    const Path spare = spareLedgerFile(keeper);
    return exists(m_fs, spare).value_or(false) ? m_fs.remove(spare) : Result<>();
}

} // namespace cairn
