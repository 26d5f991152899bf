// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/overloads.h"
#include "catalog/contents/incremental.h"
#include "catalog/state/runstate.h"
#include "formats/open.h"
#include "journal/entry.h"
#include "journal/packs/reconcile.h"
#include "journal/staging.h"
#include "operations/planners.h"
#include "operations/purposes.h"

#include <algorithm>

namespace cairn {
namespace {

bool isInEffect(const JournalEntry& entry)
{
    return entry.status != JournalStatus::Undone && !entry.purpose.onlyAnnotates;
}

/// The latest change in a run that is in effect, wholly or in part.
Result<std::optional<JournalEntry>> latestChange(FileSystem& fs, const Path& run, const std::set<Path>& owners)
{
    std::vector<JournalEntry> journal = CAIRN_TRY(readJournal(fs, journalConventions(), run));
    for (; !journal.empty(); journal.pop_back()) {
        if (isInEffect(journal.back()) && isInScope(fs, journal.back(), owners))
            return std::move(journal.back());
    }
    return std::nullopt;
}

/// Where the pinned checkpoints really are that the state of some folders speaks of.
class Pins {
public:
    explicit Pins(FileSystem& fs)
        : m_fs(fs)
    {
    }

    Result<> read(const Path& keeper)
    {
        if (!m_keepers.insert(keeper).second)
            return {};
        for (const Path& key : CAIRN_TRY(readRunState(m_fs, keeper)).pins)
            m_pinned.insert(realPlaceOf(m_fs, keeper / key));
        return {};
    }

    /// Whether `path` is a pinned checkpoint or lies in one. The pins of a registry's run are in its own folder.
    Result<bool> cover(const Path& path, const Path& home)
    {
        for (Path part = path; part != home && isWithin(part, home); part = part.parent_path()) {
            CAIRN_TRY(read(part.parent_path()));
            if (m_pinned.contains(home / stateKey(home, part)))
                return true;
        }
        return false;
    }

private:
    FileSystem& m_fs;
    std::set<Path> m_keepers;
    std::set<Path> m_pinned;
};

class UndoPlanner {
public:
    UndoPlanner(FileSystem& fs, const JournalEntry& entry, Pins& pins, Plan& plan, Task& task)
        : m_fs(fs)
        , m_entry(entry)
        , m_pins(pins)
        , m_plan(plan)
        , m_task(task)
        , m_change{entry.run, entry.steps}
    {
        m_change.isWitness = entry.steps.empty();
        for (const Step& step : entry.steps) {
            if (const auto* move = step.as<MoveStep>())
                m_movedTo.insert(move->output);
        }
    }

    Result<> plan()
    {
        if (m_entry.status != JournalStatus::Done)
            m_plan.note(NoticeCode::Undoes,
                        fmt::format("In {} it was interrupted, and is rolled back from where it stopped.",
                                    nameOf(m_entry.run)));
        for (std::size_t i = 0; i < m_entry.steps.size() && m_entry.status == JournalStatus::Done; ++i)
            CAIRN_TRY(check(i));
        CAIRN_TRY(expect(m_fs, m_change, pinsFile(m_entry.run)));
        m_plan.changes.push_back(std::move(m_change));
        return {};
    }

private:
    Result<> check(std::size_t index)
    {
        const Step& step = m_entry.steps[index];
        if (!liesInside(m_fs, step.path, m_entry.run))
            return fail(ErrorKind::Refused, step.path,
                        "its folder has become a link since {}; move the folder back to undo that{}", m_entry.title(),
                        step.is<TrashStep>() ? ", or restore the file from the trash" : "");
        CAIRN_TRY(expect(m_fs, m_change, step.path));
        const bool occupied = CAIRN_TRY(exists(m_fs, step.path));
        const Overloads checks{
            [&](const TrashStep&) { return checkTrashed(index, occupied); },
            [&](const InstallStep& install) { return checkInstalled(step, install, occupied); },
            [&](const TranscodeStep& transcode) { return checkTranscoded(step, transcode, occupied); },
            [&](const RecordStep& record) { return checkRecorded(step, record); },
            [&](const MoveStep& move) { return checkMoved(step, move, occupied); },
            [&](const PurgeStep&) { return Result<>(); },
        };
        return std::visit(checks, step.action);
    }

    Failure rewritten(const Path& path) const
    {
        return fail(ErrorKind::Refused, path, "it has been rewritten since {}, and undoing would replace it",
                    m_entry.title());
    }

    Result<> checkInstalled(const Step& step, const InstallStep& install, bool occupied)
    {
        if (occupied && CAIRN_TRY(digestOfTree(m_fs, step.path, m_task)) != install.digest)
            return rewritten(step.path);
        if (occupied && !bringsBackMore())
            CAIRN_TRY(requireUnpinned(step.path, step.partner ? "replace it" : "take it away"));
        if (!isWithin(step.path, stateFolder(m_entry.run))) // a pack goes with its reference
            add(step.path, {}, "the copy is taken away");
        return {};
    }

    Result<> checkTranscoded(const Step& step, const TranscodeStep& transcode, bool occupied)
    {
        const auto skip = [&](std::string why) {
            m_plan.skipped.push_back({transcode.output, 0, {{Why::Other, std::move(why)}}});
            return Result<>();
        };
        if (!canBeReversed(step))
            return skip("it stays unpacked, since Cairn writes no zstd");
        if (occupied)
            return skip(nameOf(step.path) + " is there already");
        if (!transcode.compresses)
            CAIRN_TRY(requireUnpinned(transcode.output, "compress it"));
        if (!CAIRN_TRY(exists(m_fs, transcode.output)))
            return skip("it is gone");
        add(transcode.output, step.path, transcode.compresses ? "unpacked again" : "compressed again");
        return {};
    }

    Result<> checkRecorded(const Step& step, const RecordStep& record) const
    {
        const bool isCairns = step.path.parent_path().filename() == stateFolder({});
        if (!isCairns && readFile(m_fs, step.path, maxRecordBytes).value_or("") != record.after)
            return rewritten(step.path);
        return {};
    }

    Result<> checkMoved(const Step& step, const MoveStep& move, bool occupied)
    {
        if (!CAIRN_TRY(exists(m_fs, move.output)))
            return fail(ErrorKind::Refused, move.output, "it is gone, so {} cannot be undone", m_entry.title());
        if (occupied)
            return fail(ErrorKind::Refused, step.path, "something newer has this name, and undoing would overwrite it");
        if (CAIRN_TRY(sampleOf(m_fs, move.output)) != move.digest)
            return fail(ErrorKind::Refused, move.output,
                        "it has been rewritten since {}, and undoing would take it away", m_entry.title());
        const bool goesToTrash = isWithin(step.path, trashFolder(m_entry.run));
        if (goesToTrash)
            CAIRN_TRY(requireUnpinned(move.output, "move it to the trash"));
        add(move.output, {}, goesToTrash ? "goes back to the trash" : "is named " + nameOf(step.path) + " again");
        return expect(m_fs, m_change, move.output);
    }

    /// Whether what returns from the trash has all that the file now has.
    bool bringsBackMore() const
    {
        const Operation operation = operationOf(m_entry);
        return operation == Operation::Strip || operation == Operation::Increment || operation == Operation::Shrink;
    }

    Result<> requireUnpinned(const Path& path, std::string_view fate)
    {
        if (CAIRN_TRY(m_pins.cover(path, m_entry.run)))
            return fail(ErrorKind::Refused, path, "it is pinned, and undoing would {}", fate);
        return {};
    }

    /// A file that stands alone must not give way to an incremental one that could not be loaded.
    Result<> requireBase(const Path& trashed, const Path& path) const
    {
        Contents contents = CAIRN_TRY(openFile(m_fs, trashed, m_task));
        const auto stored = storedBaseOf(contents);
        if (stored && findBases(m_fs, path, *stored).empty())
            return fail(ErrorKind::Refused, path, "undoing would make it depend on {}, which is gone",
                        nameOf(Path(*stored)));
        CAIRN_TRY(addBaseTensors(m_fs, path, contents, m_task));
        if (!contents.problems.empty())
            return fail(ErrorKind::Refused, path, "undoing would make it incremental again, and {}",
                        contents.problems[0].cause);
        return {};
    }

    Result<> checkTrashed(std::size_t index, bool occupied)
    {
        const Step& step = m_entry.steps[index];
        const Path place = m_entry.trashPlace(index);
        if (!CAIRN_TRY(exists(m_fs, place)))
            return fail(ErrorKind::Refused, step.path, "it is no longer in the trash, so {} cannot be undone",
                        m_entry.title());
        const bool makesWay = step.partner || m_movedTo.contains(step.path);
        if (occupied && !makesWay)
            return fail(ErrorKind::Refused, step.path, "something newer has this name, and undoing would overwrite it");
        if (operationOf(m_entry) == Operation::StandAlone)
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
    Pins& m_pins;
    Plan& m_plan;
    Task& m_task;
    RunChange m_change;
    std::set<Path> m_movedTo;
};

/// Adds the latest change of every run that an operation touched, following the entries from one to the next.
Result<> addOtherRuns(FileSystem& fs, const std::string& id, std::map<Path, JournalEntry>& latest)
{
    std::vector<Path> pending;
    std::set<Path> seen;
    for (const auto& [run, entry] : latest) {
        if (entry.id == id)
            std::ranges::copy(entry.runs, std::back_inserter(pending));
        if (entry.id >= id) // of a host, an earlier one may merely be the latest in scope
            seen.insert(run);
    }
    while (!pending.empty()) {
        Path run = std::move(pending.back());
        pending.pop_back();
        // Its state may have been moved out of a folder that a trainer reads strictly.
        if (!seen.contains(run) && nameOf(run) == "checkpoints" && !CAIRN_TRY(exists(fs, stateFolder(run))))
            run = run.parent_path();
        if (!seen.insert(run).second)
            continue;
        for (JournalEntry& entry : CAIRN_TRY(readJournal(fs, journalConventions(), run))) {
            if (entry.id == id)
                std::ranges::copy(entry.runs, std::back_inserter(pending));
            const auto earlier = latest.find(run);
            const bool isAside =
                earlier != latest.end() && earlier->second.id == id && areApart(fs, earlier->second, entry);
            if (isInEffect(entry) && !isAside)
                latest[run] = std::move(entry);
        }
    }
    return {};
}

} // namespace

Result<Plan> planUndo(FileSystem& fs, const Path& folder, const std::vector<Path>& runs, Task& task)
{
    std::map<Path, JournalEntry> latest;
    const std::set<Path> owners(runs.begin(), runs.end());
    for (const Path& run : runs) {
        if (auto entry = CAIRN_TRY(latestChange(fs, run, owners)))
            latest[run] = std::move(*entry);
    }
    if (latest.empty())
        return fail(ErrorKind::NotFound, folder, "there is nothing to undo");
    const JournalEntry newest =
        std::ranges::max_element(latest, {}, [](const auto& entry) { return entry.second.id; })->second;
    if (operationOf(newest) == Operation::Archive && newest.status != JournalStatus::Started)
        return fail(ErrorKind::Refused, folder, "the latest change is {}; recall brings those checkpoints back",
                    newest.title());
    if (newest.permanent && newest.status != JournalStatus::Started)
        return fail(ErrorKind::Refused, folder, "the latest change, {}, deleted for good and cannot be undone",
                    newest.title());
    CAIRN_TRY(addOtherRuns(fs, newest.id, latest));
    Pins pins(fs);
    for (const auto& [run, entry] : latest) {
        if (entry.id == newest.id)
            CAIRN_TRY(pins.read(run));
    }

    Plan plan{Operation::Undo};
    plan.details = UndoDetails{newest.id, operationOf(newest)};
    plan.note(NoticeCode::Undoes, fmt::format("This takes back {}.", newest.title()));
    if (operationOf(newest) == Operation::Publish)
        plan.note(NoticeCode::Irreversible, "Only the record goes. The artifact stays in W&B.");
    for (const auto& [run, entry] : latest) {
        if (entry.id == newest.id)
            CAIRN_TRY(UndoPlanner(fs, entry, pins, plan, task).plan());
        else if (entry.id > newest.id)
            return fail(ErrorKind::Refused, run, "{} touched this run too; first undo {} there", newest.title(),
                        entry.title());
    }
    std::ranges::stable_partition(plan.changes, std::not_fn(&RunChange::isWitness));
    return plan;
}

} // namespace cairn
