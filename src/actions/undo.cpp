// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/journal.h"
#include "actions/planners.h"
#include "actions/staging.h"
#include "catalog/runstate.h"
#include "formats/open.h"

#include <algorithm>

namespace cairn {
namespace {

/// The latest change in a run that is in effect, wholly or in part.
Result<std::optional<JournalEntry>> latestChange(FileSystem& fs, const Path& run)
{
    std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, run));
    std::erase_if(journal, [](const JournalEntry& entry) {
        return entry.status == JournalStatus::Undone || onlyAnnotates(entry.operation);
    });
    if (journal.empty())
        return std::nullopt;
    return std::move(journal.back());
}

class UndoPlanner {
public:
    UndoPlanner(FileSystem& fs, const JournalEntry& entry, Plan& plan, Task& task)
        : m_fs(fs)
        , m_entry(entry)
        , m_plan(plan)
        , m_task(task)
        , m_change{entry.run, entry.steps}
    {
    }

    Result<> plan()
    {
        if (m_entry.status != JournalStatus::Done)
            m_plan.notes.push_back(fmt::format("In {} it was interrupted, and is rolled back from where it stopped.",
                                               nameOf(m_entry.run)));
        for (std::size_t i = 0; i < m_entry.steps.size() && m_entry.status == JournalStatus::Done; ++i)
            CAIRN_TRY(check(i));
        m_plan.changes.push_back(std::move(m_change));
        return {};
    }

private:
    Result<> check(std::size_t index)
    {
        const Step& step = m_entry.steps[index];
        CAIRN_TRY(expect(m_fs, m_change, step.path));
        const bool occupied = CAIRN_TRY(exists(m_fs, step.path));
        switch (step.kind) {
        case StepKind::Trash:
            return checkTrashed(index, occupied);
        case StepKind::Move:
            return checkMoved(step, occupied);
        case StepKind::Install:
            if (occupied && CAIRN_TRY(digestOfTree(m_fs, step.path, m_task)) != step.digest)
                return fail(ErrorKind::Refused, step.path,
                            "it has been rewritten since {}, and undoing would replace it", m_entry.title());
            add(step.path, {}, "the copy is taken away");
            return {};
        case StepKind::Compress:
        case StepKind::Restore:
            if (!canBeReversed(step))
                m_plan.skipped.push_back(
                    {step.output, 0, {{Why::Other, "it stays unpacked, since Cairn writes no zstd"}}});
            else if (!occupied && CAIRN_TRY(exists(m_fs, step.output)))
                add(step.output, step.path, step.kind == StepKind::Compress ? "unpacked again" : "compressed again");
            else
                m_plan.skipped.push_back(
                    {step.output,
                     0,
                     {{Why::Other, occupied ? nameOf(step.path) + " is there already" : "it is gone"}}});
            return {};
        case StepKind::Record:
            if (step.path.parent_path().filename() != stateFolder({})
                && readFile(m_fs, step.path, maxRecordBytes).value_or("") != step.after)
                return fail(ErrorKind::Refused, step.path,
                            "it has been rewritten since {}, and undoing would replace it", m_entry.title());
            return {};
        case StepKind::Purge:
            break;
        }
        return {};
    }

    Result<> checkMoved(const Step& step, bool occupied)
    {
        if (!CAIRN_TRY(exists(m_fs, step.output)))
            return fail(ErrorKind::Refused, step.output, "it is gone, so {} cannot be undone", m_entry.title());
        if (occupied)
            return fail(ErrorKind::Refused, step.path, "something newer has this name, and undoing would overwrite it");
        if (CAIRN_TRY(sampleOf(m_fs, step.output)) != step.digest)
            return fail(ErrorKind::Refused, step.output,
                        "it has been rewritten since {}, and undoing would take it away", m_entry.title());
        const bool goesToTrash = isWithin(step.path, trashFolder(m_entry.run));
        if (goesToTrash && CAIRN_TRY(isPinned(step.output)))
            return fail(ErrorKind::Refused, step.output, "it is pinned, and undoing would move it to the trash");
        add(step.output, {}, goesToTrash ? "goes back to the trash" : "is named " + nameOf(step.path) + " again");
        return expect(m_fs, m_change, step.output);
    }

    /// The pins of a registry's run are in its own folder.
    Result<bool> isPinned(const Path& checkpoint) const
    {
        for (const Path& run : {m_entry.run, checkpoint.parent_path()}) {
            if (CAIRN_TRY(readRunState(m_fs, run)).pins.contains(stateKey(run, checkpoint)))
                return true;
        }
        return false;
    }

    /// A file that stands alone must not give way to an incremental one that could not be loaded.
    Result<> requireBase(const Path& trashed, const Path& path) const
    {
        const auto stored = storedBaseOf(CAIRN_TRY(openFile(m_fs, trashed, m_task)));
        if (stored && findBases(m_fs, path, *stored).empty())
            return fail(ErrorKind::Refused, path, "undoing would make it depend on {}, which is gone",
                        nameOf(Path(*stored)));
        return {};
    }

    Result<> checkTrashed(std::size_t index, bool occupied)
    {
        const Step& step = m_entry.steps[index];
        const Path place = m_entry.trashPlace(index);
        if (!CAIRN_TRY(exists(m_fs, place)))
            return fail(ErrorKind::Refused, step.path, "it is no longer in the trash, so {} cannot be undone",
                        m_entry.title());
        const bool makesWay = std::ranges::any_of(m_entry.steps, [&](const Step& other) {
            return (other.kind == StepKind::Install && other.path == step.path)
                   || (other.kind == StepKind::Move && other.output == step.path);
        });
        if (occupied && !makesWay)
            return fail(ErrorKind::Refused, step.path, "something newer has this name, and undoing would overwrite it");
        if (m_entry.operation == Operation::StandAlone)
            CAIRN_TRY(requireBase(place, step.path));
        add(place, {}, "comes back from the trash");
        m_plan.items.back().path = step.path;
        return expect(m_fs, m_change, place);
    }

    void add(const Path& path, const Path& output, std::string what)
    {
        const std::uint64_t bytes = sizeOfTree(m_fs, path).value_or(0);
        m_plan.items.push_back({path, bytes, {{Why::Other, std::move(what)}}, output});
    }

    FileSystem& m_fs;
    const JournalEntry& m_entry;
    Plan& m_plan;
    Task& m_task;
    RunChange m_change;
};

} // namespace

Result<Plan> planUndo(FileSystem& fs, const Path& folder, const std::vector<Path>& runs, Task& task)
{
    std::map<Path, JournalEntry> latest;
    for (const Path& run : runs) {
        if (auto entry = CAIRN_TRY(latestChange(fs, run)))
            latest[run] = std::move(*entry);
    }
    if (latest.empty())
        return fail(ErrorKind::NotFound, folder, "there is nothing to undo");
    const JournalEntry newest =
        std::ranges::max_element(latest, {}, [](const auto& entry) { return entry.second.id; })->second;
    if (newest.permanent && newest.status != JournalStatus::Started)
        return fail(ErrorKind::Refused, folder, "the latest change, {}, deleted for good and cannot be undone",
                    newest.title());
    for (const Path& other : newest.runs) {
        if (auto entry = latest.contains(other) ? std::nullopt : CAIRN_TRY(latestChange(fs, other)))
            latest[other] = std::move(*entry);
    }

    Plan plan{Operation::Undo};
    plan.undoneId = newest.id;
    plan.undone = newest.operation;
    plan.notes.push_back(fmt::format("This takes back {}.", newest.title()));
    if (newest.operation == Operation::Publish)
        plan.notes.emplace_back("Only the record goes. The artifact stays in W&B.");
    for (const auto& [run, entry] : latest) {
        if (entry.id == newest.id)
            CAIRN_TRY(UndoPlanner(fs, entry, plan, task).plan());
        else if (entry.id > newest.id)
            return fail(ErrorKind::Refused, run, "{} touched this run too; first undo {} there", newest.title(),
                        entry.title());
    }
    return plan;
}

} // namespace cairn
