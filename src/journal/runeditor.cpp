// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/runeditor.h"

#include "catalog/contents/sameness.h"
#include "catalog/scan/foldertree.h"
#include "catalog/state/runstate.h"
#include "journal/restorequeue.h"
#include "journal/staging.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view purgingSuffix = ".purging";

/// Removes a tree that has nothing but folders left in it.
Result<> removeIfHollow(FileSystem& fs, const Path& folder)
{
    if (!CAIRN_TRY(exists(fs, folder)))
        return {};
    const std::vector<TreeEntry> entries = CAIRN_TRY(listTree(fs, folder));
    const bool hollow =
        std::ranges::all_of(entries, [](const TreeEntry& entry) { return entry.info.type == FileType::Folder; });
    return hollow ? removeTree(fs, folder) : Result<>();
}

Result<> unlessNoSpace(Result<> outcome)
{
    return outcome.failedAs(ErrorKind::NoSpace) ? Result<>() : std::move(outcome);
}

/// Deleting is how a full disk is cured, so nothing in it may wait for space.
bool mustWorkWhenFull(const JournalEntry& entry)
{
    return entry.permanent && entry.purpose.freesSpace;
}

/// Whether the source of an install step has every byte of `copy`. Its size and time may outlast its contents.
bool sourceHoldsAll(FileSystem& fs, const Conventions& conventions, const InstallStep& step, const Path& copy)
{
    const auto files = listTree(fs, copy);
    if (!files)
        return files.failedAs(ErrorKind::NotFound);
    const bool sourceIsFolder = statTarget(fs, step.source).value_or(FileInfo()).type == FileType::Folder;
    FolderTree tree(fs);
    return std::ranges::all_of(*files, [&](const TreeEntry& file) {
        if (file.info.type == FileType::Folder || conventions.describesCopy(file.path))
            return true;
        if (file.path == copy)
            return unpackToSame(fs, file.path, step.source, {});
        const Path plain = rebased(file.path, copy, sourceIsFolder ? step.source : step.source.parent_path());
        const DirEntry* original = tree.find(plain.parent_path(), nameOf(plain));
        return original && unpackToSame(fs, file.path, plain.parent_path() / original->name, {});
    });
}

} // namespace

RunEditor::RunEditor(FileSystem& fs, const Conventions& conventions, Path run, Task& task)
    : m_fs(fs)
    , m_conventions(conventions)
    , m_run(std::move(run))
    , m_task(task)
{
}

Result<RunEditor> RunEditor::open(FileSystem& fs, const Conventions& conventions, const Path& run, Task& task)
{
    RunEditor editor(fs, conventions, run, task);
    CAIRN_TRY(editor.lock());
    CAIRN_TRY(editor.recover());
    return editor;
}

/// The lock on the folder is the one that a full disk still allows.
Result<> RunEditor::lock()
{
    if (CAIRN_TRY(m_fs.stat(m_run)).type != FileType::Folder)
        return fail(ErrorKind::Refused, m_run, "it must be a real folder");
    m_locks.push_back(CAIRN_TRY(m_fs.lock(m_run)));
    // Cairn deletes inside these, so none may be a link to somewhere else.
    for (const Path& folder : {stateFolder(m_run), trashFolder(m_run)}) {
        if (const auto info = m_fs.stat(folder); info && info->type != FileType::Folder)
            return fail(ErrorKind::Refused, folder, "it must be a real folder");
    }
    return unlessNoSpace([&]() -> Result<> {
        CAIRN_TRY(makeFolders(m_fs, stateFolder(m_run)));
        m_locks.push_back(CAIRN_TRY(m_fs.lock(stateFolder(m_run) / "lock")));
        return {};
    }());
}

std::string RunEditor::newestId() const
{
    return m_journal.empty() ? std::string() : m_journal.back().id;
}

Result<> RunEditor::recover()
{
    m_journal = CAIRN_TRY(readJournal(m_fs, m_conventions, m_run));
    for (const DirEntry& entry : m_fs.list(trashFolder(m_run)).value_or(std::vector<DirEntry>())) {
        if (entry.name.ends_with(purgingSuffix))
            std::ignore = removeTree(m_fs, trashFolder(m_run) / entry.name); // what stays is listed in the trash
    }
    for (JournalEntry& entry : m_journal) {
        // An entry that has no room to end stays open, so that it cannot bar the change that makes room.
        if (entry.status == JournalStatus::Started)
            CAIRN_TRY(unlessNoSpace(settle(entry)));
        else if (entry.status == JournalStatus::Undoing)
            CAIRN_TRY(unlessNoSpace(takeBack(entry)));
        else if (const auto finished = entry.status == JournalStatus::Deleting ? finishDeleting(entry, {}) : Result<>();
                 !finished && !finished.failedAs(ErrorKind::NoSpace))
            CAIRN_TRY(close(entry, JournalStatus::Done)); // what cannot be deleted shows as a leftover
    }
    // The rollback of an open entry tells by the staging folder which copies never left it.
    if (std::ranges::any_of(m_journal, &JournalEntry::isOpen))
        return {};
    return removeTree(m_fs, stagingFolder(m_run));
}

/// Copies are made before the entry is written. So once it exists, a copy that is not in staging has left for its
/// place.
Result<> RunEditor::stageCopies(JournalEntry& entry)
{
    std::map<Path, Path> places;
    const auto placeOf = [&](const Path& path) { return places[path]; };
    for (std::size_t i = 0; i < entry.steps.size(); ++i) {
        Step& step = entry.steps[i];
        auto* install = step.as<InstallStep>();
        if (!install)
            continue;
        const Path staged = places[step.path] = StepTaker(m_fs, m_conventions, entry, m_task).stagedPlace(i);
        install->digest = CAIRN_TRY(install->build ? stageBuilt(m_fs, *install, staged, placeOf, m_task)
                                                   : stageCopy(m_fs, step, staged, m_task));
        if (CAIRN_TRY(stateOf(m_fs, install->source)) != install->sourceState)
            return fail(ErrorKind::Refused, install->source, "it changed while it was being copied");
        const bool isMerged =
            std::ranges::any_of(install->files, [](const CopiedFile& file) { return !file.others.empty(); });
        if (isMerged || install->isFromElsewhere)
            install->sourceState = "merged";
    }
    return m_task.check();
}

/// Returns how many steps of the entry are those of the earlier attempt, and have been taken.
Result<std::size_t> RunEditor::joinEarlierAttempt(JournalEntry& entry)
{
    const auto earlier = std::ranges::find(m_journal, entry.id, &JournalEntry::id);
    if (earlier == m_journal.end())
        return 0;
    if (earlier->status == JournalStatus::Undone) {
        // The copies that it made are about to be made again, and an undo would take them for the new ones.
        CAIRN_TRY(purge(StepTaker(m_fs, m_conventions, entry, m_task).asideFolder()));
        return 0;
    }
    // Only files that are compressed one by one are ever left half done.
    const bool mayGoOn = earlier->status == JournalStatus::Done && std::ranges::any_of(earlier->steps, isTranscode)
                         && std::ranges::none_of(entry.steps, &Step::is<InstallStep>)
                         && std::ranges::none_of(earlier->steps, &Step::is<InstallStep>);
    if (!mayGoOn && !earlier->steps.empty()) {
        entry.id = newOperationId(newestId());
        return 0;
    }
    entry.steps.insert(entry.steps.begin(), earlier->steps.begin(), earlier->steps.end());
    return earlier->steps.size();
}

Result<> RunEditor::perform(JournalEntry entry, std::vector<Step>& taken)
{
    const bool isThereAlready = std::ranges::count(m_journal, entry.id, &JournalEntry::id) > 0;
    if (isThereAlready && entry.steps.empty())
        return {};
    const std::size_t first = CAIRN_TRY(joinEarlierAttempt(entry));
    entry.pairSteps();
    if (Result<> staged = stageCopies(entry); !staged) {
        std::ignore = removeTree(m_fs, stagingFolder(m_run)); // the next change tries again
        return staged;
    }
    const bool whenFull = mustWorkWhenFull(entry);
    Result<> outcome = writeJournalEntry(m_fs, entry);
    if (outcome.failedAs(ErrorKind::NoSpace) && entry.purpose.freesSpace && !whenFull)
        return fail(ErrorKind::NoSpace, m_run,
                    "its disk is full, and the trash would free nothing; delete at once instead");
    if (!outcome && !(whenFull && outcome.failedAs(ErrorKind::NoSpace))) {
        // Unless the entry got there after all: its recovery must see which copies are still in staging.
        if (first > 0 || removeJournalEntry(m_fs, entry))
            std::ignore = removeTree(m_fs, stagingFolder(m_run));
        return outcome;
    }

    std::vector<std::size_t> postponed;
    outcome = takeSteps(entry, first, postponed);
    if (outcome && entry.permanent)
        outcome = commitToDeleting(entry);
    if (!outcome || std::ranges::any_of(entry.steps, isTranscode)) {
        // Past the point of no return, only the next change can tell from the journal which way to go.
        const Result<> settled = entry.status == JournalStatus::Started ? settle(entry) : outcome;
        if (settled && entry.status == JournalStatus::Done)
            taken = entry.steps;
        return outcome ? settled : outcome;
    }
    outcome = entry.permanent ? finishDeleting(entry, postponed) : close(entry, JournalStatus::Done);
    if (outcome || (entry.permanent && postponed.empty()))
        taken = entry.steps;
    return outcome;
}

/// `postponed` receives the steps of a deletion that found no space.
Result<> RunEditor::takeSteps(const JournalEntry& entry, std::size_t first, std::vector<std::size_t>& postponed)
{
    Result<> damage;
    Worker closer;
    RestoreQueue restores(m_fs, m_conventions, entry, m_task);
    for (std::size_t i = first; i < entry.steps.size(); ++i) {
        StepTaker taker(m_fs, m_conventions, entry, m_task);
        Result<> outcome =
            entry.steps[i].asRestore() ? taker.take(i, [&] { return restores.await(i); }) : taker.take(i);
        if (SourcePtr deleted = taker.takeDeleted())
            closer = Worker([file = std::move(deleted)](const std::stop_token&) {});
        if (isTranscode(entry.steps[i]) && outcome.failedAs(ErrorKind::Corrupt)) // it does not hold up the sound ones
            damage = damage ? outcome : damage;
        else if (mustWorkWhenFull(entry) && outcome.failedAs(ErrorKind::NoSpace))
            postponed.push_back(i);
        else if (!outcome)
            return outcome;
    }
    return damage;
}

/// No entry that says `started` may outlive this, or a recovery would bring back half-deleted checkpoints.
Result<> RunEditor::commitToDeleting(JournalEntry& entry)
{
    entry.status = JournalStatus::Deleting;
    Result<> written = writeJournalEntry(m_fs, entry);
    return written.failedAs(ErrorKind::NoSpace) ? removeJournalEntry(m_fs, entry) : written;
}

/// `postponed` are the steps that found no space. They are taken once the others have made some.
Result<> RunEditor::finishDeleting(JournalEntry& entry, const std::vector<std::size_t>& postponed)
{
    StepTaker taker(m_fs, m_conventions, entry, m_task);
    const auto deleteStep = [&](std::size_t index) -> Result<> {
        const Path place = entry.trashPlace(index);
        if (!entry.steps[index].is<TrashStep>() || !CAIRN_TRY(exists(m_fs, place)))
            return {};
        CAIRN_TRY(taker.requireInsideRun(place));
        CAIRN_TRY(removeTree(m_fs, place));
        taker.keepFolderTime(entry.steps[index]);
        return unlessNoSpace(m_fs.syncFolder(place.parent_path()));
    };
    for (std::size_t i = 0; i < entry.steps.size(); ++i)
        CAIRN_TRY(deleteStep(i));
    for (const std::size_t index : postponed) {
        if (!entry.steps[index].is<TrashStep>() || !CAIRN_TRY(exists(m_fs, entry.steps[index].path)))
            continue;
        // With no room even for a new name, it goes under its own.
        const Result<> renamed = taker.take(index);
        CAIRN_TRY(renamed.failedAs(ErrorKind::NoSpace) ? removeTree(m_fs, entry.steps[index].path) : renamed);
        CAIRN_TRY(deleteStep(index));
    }
    for (std::size_t i = 0; i < entry.steps.size(); ++i) {
        const Step& step = entry.steps[i];
        const auto* record = step.as<RecordStep>();
        if (!record)
            continue;
        CAIRN_TRY(taker.requireInsideRun(step.path));
        const auto text = readFile(m_fs, step.path, maxRecordBytes);
        if (record->before ? text.value_or("") == *record->before : text.failedAs(ErrorKind::NotFound))
            CAIRN_TRY(taker.take(i));
    }
    return unlessNoSpace(close(entry, JournalStatus::Done));
}

/// Ends an entry whose steps have stopped, for whatever reason, by looking at what is on disk.
Result<> RunEditor::settle(JournalEntry& entry)
{
    if (std::ranges::none_of(entry.steps, isTranscode))
        return takeBack(entry);
    CAIRN_TRY(removeTree(m_fs, stagingFolder(m_run))); // first, since the disk may be full
    std::vector<Step> inEffect;
    for (const Step& step : entry.steps) {
        const auto* transcode = step.as<TranscodeStep>();
        if (transcode)
            CAIRN_TRY(StepTaker(m_fs, m_conventions, entry, m_task).dropDuplicate(step));
        if (CAIRN_TRY(exists(m_fs, transcode ? transcode->output : step.path)))
            inEffect.push_back(step);
    }
    entry.steps = std::move(inEffect);
    entry.status = entry.steps.empty() ? JournalStatus::Undone : JournalStatus::Done;
    // On a full disk it stays open, and is settled again. Failing here would bar the change that frees space.
    return entry.steps.empty() ? removeJournalEntry(m_fs, entry) : unlessNoSpace(writeJournalEntry(m_fs, entry));
}

Result<> RunEditor::undo(std::string_view id)
{
    const auto entry = std::ranges::find(m_journal, id, &JournalEntry::id);
    if (entry == m_journal.end() || entry->status == JournalStatus::Undone)
        return {}; // it had been interrupted, and recovery has rolled it back
    const auto isLater = [&](const JournalEntry& other) {
        return other.status == JournalStatus::Done && !other.purpose.onlyAnnotates && !areApart(m_fs, *entry, other);
    };
    if (entry->permanent || std::any_of(entry + 1, m_journal.end(), isLater))
        return fail(ErrorKind::Refused, m_run, "it has changed since the plan was made");
    for (Step& step : entry->steps) {
        if (const auto folder = m_fs.stat(step.path.parent_path()); step.folderTime && folder)
            step.folderTime = folder->modified;
    }
    entry->status = JournalStatus::Undoing;
    entry->isRevoked = true;
    CAIRN_TRY(writeJournalEntry(m_fs, *entry));
    return takeBack(*entry);
}

Result<> RunEditor::takeBack(JournalEntry& entry)
{
    for (std::size_t i = entry.steps.size(); i-- > 0;) {
        auto reversed = StepTaker(m_fs, m_conventions, entry, m_task).reverse(i);
        if (reversed)
            continue;
        // Files that are still to be turned back stay an operation of their own, to be undone another time.
        // Otherwise a full disk would fail every later change at this very step, even the one that frees space.
        if (isTranscode(entry.steps[i]))
            std::ignore = settle(entry);
        return reversed;
    }
    return close(entry, JournalStatus::Undone);
}

/// Records how an entry ended, and clears away what it no longer needs.
Result<> RunEditor::close(JournalEntry& entry, JournalStatus status)
{
    entry.status = status;
    const Result<> written = writeJournalEntry(m_fs, entry);
    // To have been undone and never to have happened come to the same, and removing needs no space.
    CAIRN_TRY(status == JournalStatus::Undone && written.failedAs(ErrorKind::NoSpace) ? removeJournalEntry(m_fs, entry)
                                                                                      : written);
    if (status == JournalStatus::Undone) {
        CAIRN_TRY(removeIfHollow(m_fs, trashFolder(m_run) / entry.id));
        // A copy that was taken away stays in the trash unless what it was made from is still there, unchanged.
        const Path aside = StepTaker(m_fs, m_conventions, entry, m_task).asideFolder();
        const auto isRedundant = [&](const Step& step) {
            const auto* install = step.as<InstallStep>();
            if (!install)
                return true;
            if (stateOf(m_fs, install->source).value_or("") != install->sourceState)
                return false;
            return !entry.purpose.copiesPlainly
                   || sourceHoldsAll(m_fs, m_conventions, *install, rebased(step.path, m_run, aside));
        };
        if (std::ranges::all_of(entry.steps, isRedundant))
            CAIRN_TRY(purge(aside));
    }
    if (const auto kept = m_fs.list(m_run / keptFolderName); kept && kept->empty())
        CAIRN_TRY(m_fs.remove(m_run / keptFolderName));
    const auto isOther = [&](const JournalEntry& other) { return other.isOpen() && other.id != entry.id; };
    return std::ranges::any_of(m_journal, isOther) ? Result<>() : removeTree(m_fs, stagingFolder(m_run));
}

Result<> RunEditor::purge(const Path& folder)
{
    if (!CAIRN_TRY(exists(m_fs, folder)))
        return {};
    // Renamed first, so that no undo can bring back half a checkpoint.
    const Path doomed = folder.native() + std::string(purgingSuffix);
    CAIRN_TRY(unlessNoSpace(moveDurably(m_fs, folder, doomed)));
    CAIRN_TRY(removeTree(m_fs, doomed));
    return removeTree(m_fs, folder); // if there was no room even for the new name
}

} // namespace cairn
