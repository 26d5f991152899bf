// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/runeditor.h"

#include "actions/staging.h"
#include "catalog/runstate.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view purgingSuffix = ".purging";

bool isTranscode(const Step& step)
{
    return step.kind == StepKind::Compress || step.kind == StepKind::Restore;
}

Result<> moveInto(FileSystem& fs, const Path& from, const Path& to)
{
    CAIRN_TRY(makeFolders(fs, to.parent_path()));
    return moveDurably(fs, from, to);
}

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

} // namespace

RunEditor::RunEditor(FileSystem& fs, Path run, Task& task, std::unique_ptr<FileLock> lock)
    : m_fs(fs)
    , m_run(std::move(run))
    , m_task(task)
    , m_lock(std::move(lock))
{
}

Result<RunEditor> RunEditor::open(FileSystem& fs, const Path& run, Task& task)
{
    CAIRN_TRY(fs.stat(run));
    CAIRN_TRY(makeFolders(fs, stateFolder(run)));
    // Cairn deletes inside these, so none may be a link to somewhere else.
    for (const Path& folder : {stateFolder(run), trashFolder(run)}) {
        if (const auto info = fs.stat(folder); info && info->type != FileType::Folder)
            return fail(ErrorKind::Refused, folder, "it must be a real folder");
    }
    RunEditor editor(fs, run, task, CAIRN_TRY(fs.lock(stateFolder(run) / "lock")));
    CAIRN_TRY(editor.recover());
    return editor;
}

std::string RunEditor::newestId() const
{
    return m_journal.empty() ? std::string() : m_journal.back().id;
}

Path RunEditor::stagingFolder() const
{
    return stateFolder(m_run) / "staging";
}

Path RunEditor::stagedPlace(const JournalEntry& entry, std::size_t index) const
{
    return stagingFolder() / fmt::format("{}.{}", entry.id, index);
}

Path RunEditor::asideFolder(const JournalEntry& entry) const
{
    return trashFolder(m_run) / (entry.id + ".undone");
}

Result<> RunEditor::recover()
{
    m_journal = CAIRN_TRY(readJournal(m_fs, m_run));
    for (JournalEntry& entry : m_journal) {
        if (entry.status == JournalStatus::Started)
            CAIRN_TRY(settle(entry));
        else if (entry.status == JournalStatus::Undoing)
            CAIRN_TRY(takeBack(entry));
        else if (entry.permanent)
            CAIRN_TRY(purge(trashFolder(m_run) / entry.id));
    }
    for (const DirEntry& entry : m_fs.list(trashFolder(m_run)).value_or(std::vector<DirEntry>())) {
        if (entry.name.ends_with(purgingSuffix))
            CAIRN_TRY(removeTree(m_fs, trashFolder(m_run) / entry.name));
    }
    return removeTree(m_fs, stagingFolder());
}

Result<> RunEditor::perform(JournalEntry entry, std::vector<Step>& taken)
{
    // Copies are made before the entry is written. So once it exists, a copy that is not in staging is installed.
    Result<> prepared = [&]() -> Result<> {
        for (std::size_t i = 0; i < entry.steps.size(); ++i) {
            if (entry.steps[i].kind == StepKind::Install)
                entry.steps[i].digest = CAIRN_TRY(stageCopy(m_fs, entry.steps[i], stagedPlace(entry, i), m_task));
        }
        return m_task.check();
    }();
    if (!prepared) {
        std::ignore = removeTree(m_fs, stagingFolder()); // the next change tries again
        return prepared;
    }
    CAIRN_TRY(writeJournalEntry(m_fs, entry));

    Result<> outcome;
    for (std::size_t i = 0; i < entry.steps.size() && outcome; ++i)
        outcome = takeStep(entry, i);
    if (!outcome || std::ranges::any_of(entry.steps, isTranscode)) {
        const Result<> settled = settle(entry);
        if (settled && entry.status == JournalStatus::Done)
            taken = entry.steps;
        return outcome ? settled : outcome;
    }
    entry.status = JournalStatus::Done;
    CAIRN_TRY(writeJournalEntry(m_fs, entry));
    taken = entry.steps;
    return tidy(entry);
}

Result<> RunEditor::takeStep(const JournalEntry& entry, std::size_t index)
{
    const Step& step = entry.steps[index];
    switch (step.kind) {
    case StepKind::Trash:
        return moveInto(m_fs, step.path, entry.trashPlace(step.path));
    case StepKind::Install:
        if (CAIRN_TRY(stateOf(m_fs, step.source)) != step.sourceState)
            return fail(ErrorKind::Refused, step.source, "it changed while it was being copied");
        return moveDurably(m_fs, stagedPlace(entry, index), step.path);
    case StepKind::Compress:
    case StepKind::Restore:
        return transcode(step, true, stagedPlace(entry, index), step.kind == StepKind::Compress);
    case StepKind::Record:
        CAIRN_TRY(makeFolders(m_fs, step.path.parent_path()));
        return writeAtomically(m_fs, step.path, step.after);
    case StepKind::Purge:
        break;
    }
    return purge(step.path);
}

/// Ends an entry whose steps have stopped, for whatever reason, by looking at what is on disk.
Result<> RunEditor::settle(JournalEntry& entry)
{
    if (std::ranges::none_of(entry.steps, isTranscode))
        return takeBack(entry);
    CAIRN_TRY(removeTree(m_fs, stagingFolder())); // first, since the disk may be full
    std::vector<Step> inEffect;
    for (const Step& step : entry.steps) {
        CAIRN_TRY(dropDuplicate(step, step.output));
        if (CAIRN_TRY(exists(m_fs, step.output)))
            inEffect.push_back(step);
    }
    entry.steps = std::move(inEffect);
    entry.status = entry.steps.empty() ? JournalStatus::Undone : JournalStatus::Done;
    return entry.steps.empty() ? removeJournalEntry(m_fs, entry) : writeJournalEntry(m_fs, entry);
}

Result<> RunEditor::undo(std::string_view id)
{
    const auto entry = std::ranges::find(m_journal, id, &JournalEntry::id);
    if (entry == m_journal.end() || entry->status == JournalStatus::Undone)
        return {}; // it had been interrupted, and recovery has rolled it back
    const auto isLater = [](const JournalEntry& other) {
        return other.status == JournalStatus::Done && other.operation != Operation::Pin
               && other.operation != Operation::Unpin;
    };
    if (std::any_of(entry + 1, m_journal.end(), isLater))
        return fail(ErrorKind::Refused, m_run, "it has changed since the plan was made");
    entry->status = JournalStatus::Undoing;
    CAIRN_TRY(writeJournalEntry(m_fs, *entry));
    return takeBack(*entry);
}

Result<> RunEditor::takeBack(JournalEntry& entry)
{
    for (std::size_t i = entry.steps.size(); i-- > 0;) {
        auto reversed = reverseStep(entry, i);
        if (reversed)
            continue;
        // Files that are still to be turned back stay an operation of their own, to be undone another time.
        // Otherwise a full disk would fail every later change at this very step, even the one that frees space.
        if (isTranscode(entry.steps[i]))
            std::ignore = settle(entry);
        return reversed;
    }
    entry.status = JournalStatus::Undone;
    CAIRN_TRY(writeJournalEntry(m_fs, entry));
    return tidy(entry);
}

/// Does nothing if the step is not in effect, so it can be repeated. It never overwrites.
Result<> RunEditor::reverseStep(const JournalEntry& entry, std::size_t index)
{
    const Step& step = entry.steps[index];
    CAIRN_TRY(requireInsideRun(step.path));
    const bool occupied = CAIRN_TRY(exists(m_fs, step.path));
    switch (step.kind) {
    case StepKind::Trash:
        CAIRN_TRY(requireInsideRun(entry.trashPlace(step.path)));
        if (occupied || !CAIRN_TRY(exists(m_fs, entry.trashPlace(step.path))))
            return {};
        return moveInto(m_fs, entry.trashPlace(step.path), step.path);
    case StepKind::Install: {
        const Path aside = asideFolder(entry) / relativePath(step.path, m_run);
        if (!occupied || CAIRN_TRY(exists(m_fs, stagedPlace(entry, index))) || CAIRN_TRY(exists(m_fs, aside))
            || CAIRN_TRY(digestOfTree(m_fs, step.path, {})) != step.digest)
            return {};
        return moveInto(m_fs, step.path, aside);
    }
    case StepKind::Compress:
    case StepKind::Restore:
        if (occupied || !canBeReversed(step))
            return dropDuplicate(step, step.output);
        CAIRN_TRY(requireInsideRun(step.output));
        return CAIRN_TRY(exists(m_fs, step.output)) ? transcode(step, false, stagedPlace(entry, index), false)
                                                    : Result<>();
    case StepKind::Record:
        if (!occupied || CAIRN_TRY(readFile(m_fs, step.path, 64 * MiB)) != step.after)
            return {};
        if (step.before)
            return writeAtomically(m_fs, step.path, *step.before);
        CAIRN_TRY(m_fs.remove(step.path));
        return m_fs.syncFolder(step.path.parent_path());
    case StepKind::Purge:
        break;
    }
    return {};
}

/// The original goes only once its replacement is synced, matched, and durably in place.
Result<> RunEditor::transcode(const Step& step, bool forwards, const Path& staged, bool mustShrink)
{
    const Path& from = forwards ? step.path : step.output;
    const Path& to = forwards ? step.output : step.path;
    const bool compresses = forwards == (step.kind == StepKind::Compress);
    m_task.describe((compresses ? "Compressing " : "Restoring ") + relativePath(from, m_run).native());
    const std::string state = CAIRN_TRY(stateOf(m_fs, from));
    const FileInfo folder = CAIRN_TRY(m_fs.stat(from.parent_path()));

    CAIRN_TRY(makeFolders(m_fs, stagingFolder()));
    CAIRN_TRY(removeTree(m_fs, staged));
    CAIRN_TRY(compresses ? stageCompressed(m_fs, from, staged, step.level, m_task)
                         : stageUnwrapped(m_fs, from, staged, m_task));
    if (CAIRN_TRY(stateOf(m_fs, from)) != state)
        return fail(ErrorKind::Refused, from, "it changed while it was being read, and stays as it is");
    if (mustShrink && CAIRN_TRY(m_fs.stat(staged)).size >= CAIRN_TRY(m_fs.stat(from)).size)
        return m_fs.remove(staged);

    CAIRN_TRY(moveDurably(m_fs, staged, to));
    CAIRN_TRY(m_fs.remove(from));
    if (step.keepsFolderTime)
        std::ignore = m_fs.setAttributes(from.parent_path(), folder); // only its owner may
    return m_fs.syncFolder(from.parent_path());
}

/// An interruption can leave a file in both forms. One goes only if they are shown to hold the same.
Result<> RunEditor::dropDuplicate(const Step& step, const Path& duplicate)
{
    if (!CAIRN_TRY(exists(m_fs, step.path)) || !CAIRN_TRY(exists(m_fs, step.output)))
        return {};
    CAIRN_TRY(requireInsideRun(duplicate));
    const bool compressed = step.kind == StepKind::Compress;
    const SourcePtr plain = CAIRN_TRY(m_fs.open(compressed ? step.path : step.output));
    Task unstoppable;
    if (!unwrapsTo(CAIRN_TRY(m_fs.open(compressed ? step.output : step.path)), *plain, unstoppable).value_or(false))
        return {};
    CAIRN_TRY(m_fs.remove(duplicate));
    return m_fs.syncFolder(duplicate.parent_path());
}

/// Clears away what a finished entry no longer needs.
Result<> RunEditor::tidy(const JournalEntry& entry)
{
    const Path trash = trashFolder(m_run) / entry.id;
    if (entry.status == JournalStatus::Undone) {
        CAIRN_TRY(removeIfHollow(m_fs, trash));
        // A copy that was taken away stays in the trash unless what it was made from is still there, unchanged.
        const bool redundant = std::ranges::all_of(entry.steps, [&](const Step& step) {
            return step.kind != StepKind::Install || stateOf(m_fs, step.source).value_or("") == step.sourceState;
        });
        if (redundant)
            CAIRN_TRY(purge(asideFolder(entry)));
    } else if (entry.permanent) {
        CAIRN_TRY(purge(trash));
    }
    return removeTree(m_fs, stagingFolder());
}

Result<> RunEditor::purge(const Path& folder)
{
    if (!CAIRN_TRY(exists(m_fs, folder)))
        return {};
    // Renamed first, so that no undo can bring back half a checkpoint.
    const Path doomed = folder.native() + std::string(purgingSuffix);
    CAIRN_TRY(moveDurably(m_fs, folder, doomed));
    return removeTree(m_fs, doomed);
}

/// A journal that came with a downloaded run could otherwise reach outside it through a link.
Result<> RunEditor::requireInsideRun(const Path& path)
{
    Path folder = path.parent_path();
    while (!CAIRN_TRY(exists(m_fs, folder)))
        folder = folder.parent_path();
    if (!isWithin(CAIRN_TRY(m_fs.resolve(folder)), m_run))
        return fail(ErrorKind::Refused, path, "a link leads from there out of the run");
    return {};
}

} // namespace cairn
