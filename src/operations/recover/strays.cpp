// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/recover/strays.h"

#include "catalog/layouts/layout.h"
#include "catalog/state/packledger.h"
#include "catalog/state/runstate.h"
#include "journal/runeditor.h"
#include "journal/staging.h"
#include "operations/purposes.h"

#include <algorithm>

namespace cairn {
namespace {

/// Everything is first written in its new place, and only then taken from its old one.
class StateMover {
public:
    StateMover(FileSystem& fs, const Path& inner)
        : m_fs(fs)
        , m_inner(inner)
        , m_outer(inner.parent_path())
    {
    }

    Result<> move(const Path& discarded)
    {
        CAIRN_TRY(findPlaces());
        const std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(m_fs, journalConventions(), m_inner));
        CAIRN_TRY(copyJournal(journal));
        CAIRN_TRY(copyMarks());
        CAIRN_TRY(moveTrash());
        CAIRN_TRY(movePacks());
        for (const JournalEntry& entry : journal)
            CAIRN_TRY(removeJournalEntry(m_fs, entry));
        for (const Path& file :
             {pinsFile(m_inner), notesFile(m_inner), promotionFile(m_inner), publicationsFile(m_inner)})
            CAIRN_TRY(removeTree(m_fs, file));
        CAIRN_TRY(m_fs.syncFolder(stateFolder(m_inner)));
        for (const auto& [from, to] : m_copies)
            CAIRN_TRY(moveInto(m_fs, from, to));
        CAIRN_TRY(removeTree(m_fs, m_inner / keptFolderName)); // it is empty by now
        CAIRN_TRY(removeTree(m_fs, discarded));
        return moveInto(m_fs, stateFolder(m_inner), discarded);
    }

private:
    Result<> findPlaces()
    {
        std::vector<Path> copies;
        if (CAIRN_TRY(exists(m_fs, m_inner / "best_model" / bestModelInfoName)))
            copies.push_back(m_inner / "best_model");
        if (CAIRN_TRY(exists(m_fs, m_inner / keptFolderName))) {
            for (const DirEntry& entry : CAIRN_TRY(m_fs.list(m_inner / keptFolderName)))
                copies.push_back(m_inner / keptFolderName / entry.name);
        }
        for (const Path& copy : copies) {
            Path place = rebased(copy, m_inner, m_outer);
            for (int attempt = 2; CAIRN_TRY(exists(m_fs, place)); ++attempt)
                place.replace_filename(fmt::format("copy{}-{}", attempt, nameOf(copy)));
            m_copies[copy] = place;
        }
        return {};
    }

    Path placeOf(const Path& path) const
    {
        if (path.empty() || !isWithin(path, m_inner))
            return path;
        for (const auto& [from, to] : m_copies) {
            if (isWithin(path, from))
                return rebased(path, from, to);
        }
        const Path trash = trashFolder(m_inner);
        if (isWithin(path, trash) && path != trash) {
            const Path batch = *relativePath(path, trash).begin();
            return rebased(placeOf(rebased(path, trash / batch, m_inner)), m_outer, trashFolder(m_outer) / batch);
        }
        const bool isCairns = isWithin(path, stateFolder(m_inner)) || isWithin(path, m_inner / keptFolderName)
                              || isWithin(path, m_inner / "best_model");
        return isCairns ? rebased(path, m_inner, m_outer) : path;
    }

    RunState moved(const RunState& state) const
    {
        return rekeyed(state, [&](const Path& key) { return relativePath(placeOf(m_inner / key), m_outer); });
    }

    /// An undo compares these with the file, which now also has the promotions that were made above.
    Result<std::string> movedPromotions(const std::string& text, const RunState& outer) const
    {
        RunState state = outer;
        RunState own;
        own.promotions = CAIRN_TRY(parsePromotions(text, promotionFile(m_inner)));
        merge(state, moved(own));
        return promotionsText(state.promotions);
    }

    Result<> moveStep(Step& step, const RunState& outer) const
    {
        if (auto* record = step.as<RecordStep>(); record && step.path == promotionFile(m_inner)) {
            if (record->before || !outer.promotions.empty())
                record->before = CAIRN_TRY(movedPromotions(record->before.value_or(promotionsText({})), outer));
            record->after = CAIRN_TRY(movedPromotions(record->after, outer));
        }
        for (Path* path : step.paths())
            *path = placeOf(*path);
        return {};
    }

    Result<> copyJournal(std::vector<JournalEntry> journal) const
    {
        const std::vector<JournalEntry> known = CAIRN_TRY(readJournal(m_fs, journalConventions(), m_outer));
        const RunState outer = CAIRN_TRY(readRunState(m_fs, m_outer));
        for (JournalEntry& entry : journal) {
            entry.run = m_outer;
            std::ranges::replace(entry.runs, m_inner, m_outer);
            for (Step& step : entry.steps)
                CAIRN_TRY(moveStep(step, outer));
            // One operation may have touched both folders, or this may be a second attempt.
            if (const auto same = std::ranges::find(known, entry.id, &JournalEntry::id); same != known.end()) {
                if (entry.steps.empty() || std::ranges::count(same->steps, entry.steps[0].path, &Step::path) > 0)
                    continue;
                entry.steps.insert(entry.steps.begin(), same->steps.begin(), same->steps.end());
            }
            CAIRN_TRY(writeJournalEntry(m_fs, entry));
        }
        return {};
    }

    Result<> copyMarks() const
    {
        RunState state = CAIRN_TRY(readRunState(m_fs, m_outer));
        merge(state, moved(CAIRN_TRY(readRunState(m_fs, m_inner))));
        const std::map<Path (*)(const Path&), std::string> texts{
            {pinsFile, pinsText(state.pins)},
            {notesFile, notesText(state.notes)},
            {promotionFile, promotionsText(state.promotions)},
            {publicationsFile, publicationsText(state.publications)},
            {rankingFile, rankingText(state.ranking)}};
        for (const auto& [fileIn, text] : texts) {
            if (CAIRN_TRY(exists(m_fs, fileIn(m_inner))))
                CAIRN_TRY(writeAtomically(m_fs, fileIn(m_outer), text));
        }
        return {};
    }

    Result<> moveTrash() const
    {
        if (!CAIRN_TRY(exists(m_fs, trashFolder(m_inner))))
            return {};
        for (const DirEntry& batch : CAIRN_TRY(m_fs.list(trashFolder(m_inner)))) {
            const Path folder = trashFolder(m_inner) / batch.name;
            for (const DirEntry& entry : CAIRN_TRY(m_fs.list(folder))) {
                const Path place = placeOf(folder / entry.name);
                CAIRN_TRY(makeFoldersLike(m_fs, place.parent_path(), m_inner));
                CAIRN_TRY(moveDurably(m_fs, folder / entry.name, place));
            }
        }
        return {};
    }

    /// A pack finds its base beside it, so a store moves in one piece if it can.
    Result<> movePacks() const
    {
        const Path from = pack::storeOf(m_inner);
        const Path to = pack::storeOf(m_outer);
        if (!CAIRN_TRY(exists(m_fs, from)))
            return {};
        if (!CAIRN_TRY(exists(m_fs, to)))
            return moveDurably(m_fs, from, to);
        const std::vector<DirEntry> packs = CAIRN_TRY(m_fs.list(from));
        for (const DirEntry& entry : packs) {
            if (CAIRN_TRY(exists(m_fs, to / entry.name)))
                return fail(ErrorKind::Refused, from / entry.name, "the folder above has a pack of that name too");
        }
        for (const DirEntry& entry : packs)
            CAIRN_TRY(moveDurably(m_fs, from / entry.name, to / entry.name));
        return {};
    }

    FileSystem& m_fs;
    Path m_inner;
    Path m_outer;
    std::map<Path, Path> m_copies;
};

} // namespace

Result<> moveStateOut(FileSystem& fs, const Path& folder, Task& task)
{
    if (!CAIRN_TRY(exists(fs, stateFolder(folder))))
        return {};
    const Path outer = folder.parent_path();
    if (CAIRN_TRY(fs.stat(folder)).device != CAIRN_TRY(fs.stat(outer)).device)
        return fail(ErrorKind::Refused, outer, "it is on another disk");
    const RunEditor above = CAIRN_TRY(RunEditor::open(fs, journalConventions(), outer, task));
    const Path discarded = stagingFolder(outer) / "moved";
    {
        const RunEditor within = CAIRN_TRY(RunEditor::open(fs, journalConventions(), folder, task));
        CAIRN_TRY(StateMover(fs, folder).move(discarded));
    }
    return removeTree(fs, stagingFolder(outer));
}

Notice describeMove(const Path& folder)
{
    return {NoticeCode::MovesState,
            fmt::format("Accelerate fails on Cairn's files in {}, so they move to the folder above.", folder.native())};
}

Notice describeFailedMove(const Path& folder, const Error& error)
{
    return {NoticeCode::StateNotMoved,
            fmt::format("Accelerate fails on Cairn's files in {}, and they could not be moved out ({}).",
                        folder.native(), error.text())};
}

} // namespace cairn
