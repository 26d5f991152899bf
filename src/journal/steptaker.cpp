// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/steptaker.h"

#include "base/overloads.h"
#include "catalog/state/runstate.h"
#include "codec/wrapper.h"
#include "journal/packs/coding.h"
#include "journal/staging.h"

namespace cairn {
namespace {

struct Conversion {
    Path from;
    Path to;
    bool compresses;
};

Conversion conversionOf(const Step& step, bool forwards)
{
    const auto& transcode = std::get<TranscodeStep>(step.action);
    if (forwards)
        return {.from = step.path, .to = transcode.output, .compresses = transcode.compresses};
    return {.from = transcode.output, .to = step.path, .compresses = !transcode.compresses};
}

} // namespace

Path StepTaker::stagedPlace(std::size_t index) const
{
    return stagingFolder(m_entry.run) / fmt::format("{}.{}", m_entry.id, index);
}

Path StepTaker::asideFolder() const
{
    return trashFolder(m_entry.run) / (m_entry.id + ".undone");
}

Result<> StepTaker::take(std::size_t index)
{
    const Step& step = m_entry.steps[index];
    const Overloads takers{
        [&](const TrashStep&) { return takeTrash(index); },
        [&](const InstallStep&) -> Result<> {
            CAIRN_TRY(requireInsideRun(step.path));
            return step.partner ? Result<>() : keepingFolderTime(step, moveInto(m_fs, stagedPlace(index), step.path));
        },
        [&](const TranscodeStep&) { return take(index, [&] { return stage(index); }); },
        [&](const RecordStep& record) -> Result<> {
            CAIRN_TRY(makeFolders(m_fs, step.path.parent_path()));
            return writeAtomically(m_fs, step.path, record.after);
        },
        [&](const MoveStep& move) -> Result<> {
            CAIRN_TRY(requireInsideRun(step.path));
            CAIRN_TRY(requireInsideRun(move.output));
            return moveInto(m_fs, step.path, move.output);
        },
        [&](const PurgeStep&) -> Result<> {
            return fail(ErrorKind::Usage, step.path, "a purge is not a step of a journal");
        },
    };
    return std::visit(takers, step.action);
}

Result<> StepTaker::takeTrash(std::size_t index)
{
    const Step& step = m_entry.steps[index];
    CAIRN_TRY(requireInsideRun(step.path));
    if (step.partner)
        return keepingFolderTime(step, replace(index, *step.partner));
    return keepingFolderTime(step, moveInto(m_fs, step.path, m_entry.trashPlace(index)));
}

Result<> StepTaker::take(std::size_t index, const Stager& stager)
{
    CAIRN_TRY(requireInsideRun(m_entry.steps[index].path));
    return keepingFolderTime(m_entry.steps[index], transcode(index, true, stager));
}

Result<> StepTaker::reverse(std::size_t index)
{
    const Step& step = m_entry.steps[index];
    const Overloads reversers{
        [&](const TrashStep&) { return keepingFolderTime(step, moveBack(m_entry.trashPlace(index), step.path)); },
        [&](const InstallStep&) { return uninstall(index); },
        [&](const TranscodeStep&) { return reverseTranscode(index); },
        [&](const RecordStep&) { return reverseRecord(step); },
        [&](const MoveStep& move) { return moveBack(move.output, step.path); },
        [&](const PurgeStep&) { return Result<>(); },
    };
    return std::visit(reversers, step.action);
}

Result<> StepTaker::reverseTranscode(std::size_t index)
{
    const Step& step = m_entry.steps[index];
    const Path& output = std::get<TranscodeStep>(step.action).output;
    CAIRN_TRY(requireInsideRun(step.path));
    CAIRN_TRY(requireInsideRun(output));
    if (CAIRN_TRY(exists(m_fs, step.path)) || !canBeReversed(step) || !CAIRN_TRY(exists(m_fs, output)))
        return dropDuplicate(step);
    return keepingFolderTime(step, transcode(index, false, [&] { return stage(index, false); }));
}

/// The copy goes to where the old one must end up, and the two swap names, so the path is never empty.
Result<> StepTaker::replace(std::size_t removal, std::size_t install)
{
    const Path& path = m_entry.steps[removal].path;
    const Path place = m_entry.trashPlace(removal);
    CAIRN_TRY(makeFoldersLike(m_fs, place.parent_path(), path.parent_path()));
    CAIRN_TRY(moveDurably(m_fs, stagedPlace(install), place));
    if (Result<> swapped = swap(place, path); !swapped.failedAs(ErrorKind::Unsupported))
        return swapped;
    CAIRN_TRY(moveDurably(m_fs, place, stagedPlace(install)));
    CAIRN_TRY(moveDurably(m_fs, path, place));
    return moveDurably(m_fs, stagedPlace(install), path);
}

Result<> StepTaker::uninstall(std::size_t index)
{
    const Step& step = m_entry.steps[index];
    const Path aside = asideFolder() / relativePath(step.path, m_entry.run);
    CAIRN_TRY(requireInsideRun(step.path));
    CAIRN_TRY(requireInsideRun(aside));
    if (CAIRN_TRY(exists(m_fs, stagedPlace(index))) || CAIRN_TRY(exists(m_fs, aside)))
        return {};
    const auto removal = step.partner;
    const Path place = removal ? m_entry.trashPlace(*removal) : Path();
    const bool replaced = removal && CAIRN_TRY(exists(m_fs, place));
    if (replaced)
        CAIRN_TRY(requireInsideRun(place));
    if (CAIRN_TRY(holdsCopy(step.path, step))) {
        const Result<> swapped = replaced ? swap(place, step.path) : Result<>();
        if (!replaced || swapped.failedAs(ErrorKind::Unsupported))
            return keepingFolderTime(step, moveInto(m_fs, step.path, aside));
        CAIRN_TRY(swapped);
        return moveInto(m_fs, place, aside);
    }
    // Either way round, the work may have stopped between the move and the swap.
    if (replaced && CAIRN_TRY(exists(m_fs, step.path)) && CAIRN_TRY(holdsCopy(place, step)))
        return moveInto(m_fs, place, aside);
    return {};
}

Result<StepTaker::Staged> StepTaker::stage(std::size_t index, bool forwards)
{
    const Step& step = m_entry.steps[index];
    const auto [from, to, compresses] = conversionOf(step, forwards);
    const Path place = stagedPlace(index);
    Staged staged;
    staged.sourceState = CAIRN_TRY(stateOf(m_fs, from));
    CAIRN_TRY(makeFolders(m_fs, place.parent_path()));
    CAIRN_TRY(removeTree(m_fs, place));
    if (compresses)
        staged.size = CAIRN_TRY(compress(std::get<TranscodeStep>(step.action), from, to, place));
    else
        CAIRN_TRY(stageUnwrapped(m_fs, from, place, m_task));
    return staged;
}

/// The original goes only once its replacement is synced, matched, and durably in place.
Result<> StepTaker::transcode(std::size_t index, bool forwards, const Stager& stager)
{
    const Step& step = m_entry.steps[index];
    const auto [from, to, compresses] = conversionOf(step, forwards);
    m_task.describe((compresses ? "Compressing " : "Restoring ") + relativePath(from, m_entry.run).native());
    const Staged staged = CAIRN_TRY(stager());
    if (CAIRN_TRY(stateOf(m_fs, from)) != staged.sourceState)
        return fail(ErrorKind::Refused, from, "it changed while it was being read, and stays as it is");
    if (forwards && compresses && staged.size >= CAIRN_TRY(m_fs.stat(from)).size)
        return m_fs.remove(stagedPlace(index));

    CAIRN_TRY(moveDurably(m_fs, stagedPlace(index), to));
    // Not if the space is needed at once, nor where the folder's time matters: NFS removes an open file only later.
    if (auto open = m_fs.open(from);
        open && !step.folderTime && roomIn(m_fs, m_entry.run).value_or(0) / 4 > (*open)->size())
        m_deleted = std::move(*open);
    CAIRN_TRY(m_fs.remove(from));
    return m_fs.syncFolder(from.parent_path());
}

/// Returns the size of the result.
Result<std::uint64_t> StepTaker::compress(const TranscodeStep& step, const Path& from, const Path& to,
                                          const Path& staged)
{
    if (!step.store.empty()) {
        CAIRN_TRY(requireInsideRun(step.store / "any"));
        if (!isWithin(to, step.store.parent_path().parent_path())
            || step.store != pack::storeOf(step.store.parent_path().parent_path()))
            return fail(ErrorKind::Refused, to, "it could not find its data in {}", step.store.native());
        return stageReference(m_fs, from, staged, step.store, step.neighbour, m_task);
    }
    CAIRN_TRY(hasPackSuffix(to.native()) ? stagePacked(m_fs, from, staged, m_task)
                                         : stageCompressed(m_fs, from, staged, step.level, m_task));
    return CAIRN_TRY(m_fs.stat(staged)).size;
}

Result<> StepTaker::dropDuplicate(const Step& step)
{
    const auto [original, output, compressed] = conversionOf(step, true);
    CAIRN_TRY(requireInsideRun(output));
    if (!CAIRN_TRY(exists(m_fs, step.path)) || !CAIRN_TRY(exists(m_fs, output)))
        return keepingFolderTime(step, {});

    const SourcePtr plain = CAIRN_TRY(m_fs.open(compressed ? step.path : output));
    Task unstoppable;
    if (!unwrapsTo(CAIRN_TRY(m_fs.open(compressed ? output : step.path)), plain, unstoppable).value_or(false))
        return {};
    CAIRN_TRY(m_fs.remove(output));
    return keepingFolderTime(step, m_fs.syncFolder(output.parent_path()));
}

Result<> StepTaker::moveBack(const Path& from, const Path& to)
{
    CAIRN_TRY(requireInsideRun(from));
    CAIRN_TRY(requireInsideRun(to));
    if (CAIRN_TRY(exists(m_fs, to)) || !CAIRN_TRY(exists(m_fs, from)))
        return {};
    return moveInto(m_fs, from, to);
}

Result<> StepTaker::reverseRecord(const Step& step)
{
    const auto& [before, after] = std::get<RecordStep>(step.action);
    CAIRN_TRY(requireInsideRun(step.path));
    CAIRN_TRY(removeTree(m_fs, draftOf(step.path)));
    if (!CAIRN_TRY(exists(m_fs, step.path)))
        return {};
    const std::string text = CAIRN_TRY(readFile(m_fs, step.path, maxRecordBytes));
    if (text != after)
        return m_entry.purpose.thinsOut && before ? relist(step.path, text, *before) : Result<>();
    if (before)
        return writeAtomically(m_fs, step.path, *before);
    CAIRN_TRY(m_fs.remove(step.path));
    return m_fs.syncFolder(step.path.parent_path());
}

/// A record that has changed since gets back only the entries of the files that have returned.
Result<> StepTaker::relist(const Path& record, const std::string& current, std::string_view earlier)
{
    std::vector<Path> returned;
    for (const Step& step : m_entry.steps) {
        if (step.is<TrashStep>() && CAIRN_TRY(exists(m_fs, step.path)))
            returned.push_back(step.path);
    }
    const auto merged = m_conventions.relist(record, current, earlier, returned);
    return merged ? writeAtomically(m_fs, record, *merged) : Result<>();
}

Result<bool> StepTaker::holdsCopy(const Path& path, const Step& install)
{
    return CAIRN_TRY(exists(m_fs, path))
           && CAIRN_TRY(digestOfTree(m_fs, path, {})) == std::get<InstallStep>(install.action).digest;
}

Result<> StepTaker::swap(const Path& one, const Path& other)
{
    CAIRN_TRY(m_fs.exchange(one, other));
    CAIRN_TRY(m_fs.syncFolder(one.parent_path()));
    return m_fs.syncFolder(other.parent_path());
}

void StepTaker::keepFolderTime(const Step& step)
{
    const Path folder = step.path.parent_path();
    if (auto info = m_fs.stat(folder);
        step.folderTime && info && info->type == FileType::Folder && requireInsideRun(step.path)) {
        info->modified = *step.folderTime;
        std::ignore = m_fs.setAttributes(folder, *info); // only its owner may
    }
}

Result<> StepTaker::keepingFolderTime(const Step& step, Result<> outcome)
{
    keepFolderTime(step);
    return outcome;
}

Result<> StepTaker::requireInsideRun(const Path& path)
{
    Path folder = path.parent_path();
    while (!CAIRN_TRY(exists(m_fs, folder)))
        folder = folder.parent_path();
    if (!isWithin(CAIRN_TRY(m_fs.resolve(folder)), m_entry.run))
        return fail(ErrorKind::Refused, path, "a link leads from there out of the run");
    return {};
}

} // namespace cairn
