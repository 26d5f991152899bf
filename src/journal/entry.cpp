// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/entry.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"
#include "base/userfolders.h"
#include "catalog/scan/foldertree.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/runstate.h"
#include "journal/stepformat.h"

#include <algorithm>
#include <array>
#include <random>

namespace cairn {
namespace {

// In the order of the enumeration.
constexpr auto statusNames = std::to_array<std::string_view>({"started", "deleting", "done", "undoing", "undone"});

/// Version 2 may list only some of the runs, and may have `leaves_folder`. An entry with neither stays version 1.
constexpr int journalVersion = 2;

/// Empty if the user has no state folder.
Path spareFolder(const Path& run)
{
    FastDigest digest;
    digest.add(run.native());
    const Path state = userStateFolder();
    return state.empty() ? state : state / "journal" / digest.hex();
}

Result<> writeInto(FileSystem& fs, const Path& folder, const JournalEntry& entry, std::string_view text)
{
    CAIRN_TRY(makeFolders(fs, folder));
    return writeAtomically(fs, folder / (entry.id + ".json"), text);
}

Result<> removeFrom(FileSystem& fs, const Path& folder, const JournalEntry& entry)
{
    const Path file = folder / (entry.id + ".json");
    if (folder.empty() || !exists(fs, file).value_or(false))
        return {};
    CAIRN_TRY(fs.remove(file));
    return fs.syncFolder(folder);
}

std::optional<JournalStatus> statusNamed(std::string_view name)
{
    const auto* found = std::ranges::find(statusNames, name);
    return found == statusNames.end() ? std::nullopt : std::optional(JournalStatus(found - statusNames.begin()));
}

bool leavesFolder(const Step& step)
{
    const auto* trash = step.as<TrashStep>();
    return trash && trash->leavesFolder;
}

Result<JournalEntry> readEntry(FileSystem& fs, const Conventions& conventions, const Path& run, const Path& file)
{
    const Json json = CAIRN_TRY(readVersionedFile(fs, file, journalVersion));
    const auto purpose = conventions.purposeNamed(stringAt(json, "operation").value_or(""));
    const auto status = statusNamed(stringAt(json, "status").value_or(""));
    if (!purpose || !status || !isDigit(nameOf(file)[0]))
        return corrupt(file, "it is not a journal entry");
    JournalEntry entry{run,
                       file.stem(),
                       *purpose,
                       *status,
                       member(json, "permanent") == true,
                       stringAt(json, "time").value_or(""),
                       stringAt(json, "user").value_or(""),
                       member(json, "revoked") == true};
    for (const Json& other : member(json, "runs"))
        entry.runs.push_back(absolutePath(run / pathFromJson(other).value_or(".")));
    for (const Json& step : member(json, "steps"))
        entry.steps.push_back(CAIRN_TRY(stepFromJson(step, run, file)));
    entry.listsAllRuns = integerAt(json, "version") == 1;
    entry.pairSteps();
    return entry;
}

} // namespace

std::string JournalEntry::title() const
{
    return fmt::format("the {} of {}", purpose.noun, replaceAll(time.substr(0, 16), "T", " "));
}

Path JournalEntry::trashPlace(std::size_t step) const
{
    const Path& path = steps[step].path;
    if (permanent)
        return (leavesFolder(steps[step]) ? run : path.parent_path())
               / fmt::format("{}{}-{}", doomedPrefix, id.substr(id.find('-') + 1), step);
    return trashFolder(run) / id / relativePath(path, run);
}

void JournalEntry::pairSteps()
{
    std::map<Path, std::size_t> installs;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        if (steps[i].is<InstallStep>())
            installs.emplace(steps[i].path, i);
    }
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const auto install = installs.find(steps[i].path);
        if (!steps[i].is<TrashStep>() || install == installs.end())
            continue;
        steps[i].partner = install->second;
        steps[install->second].partner = i;
    }
}

std::vector<Path> runsToList(const std::vector<Path>& all, std::size_t index)
{
    constexpr std::size_t few = 4;
    if (index == 0 || all.size() <= few)
        return all;
    return {all[0], all[index - 1], all[(index + 1) % all.size()]};
}

std::set<Path> lodgersOf(FileSystem& fs, const JournalEntry& entry)
{
    std::set<Path> lodgers;
    for (const Step& step : entry.steps) {
        const auto* move = step.as<MoveStep>();
        const Path& path = move ? move->output : step.path;
        if (isWithin(path, stateFolder(entry.run)) || liesInAny(path, lodgers))
            continue;
        const auto lodger = lodgerAround(fs, entry.run, path);
        if (!lodger)
            return {};
        lodgers.insert(*lodger);
    }
    return lodgers;
}

bool areApart(FileSystem& fs, const JournalEntry& one, const JournalEntry& other)
{
    const std::set<Path> own = lodgersOf(fs, one);
    const std::set<Path> its = lodgersOf(fs, other);
    return !own.empty() && !its.empty()
           && std::ranges::none_of(own, [&](const Path& lodger) { return its.contains(lodger); });
}

bool isInScope(FileSystem& fs, const JournalEntry& entry, const std::set<Path>& owners)
{
    const auto isOwner = [&](const Path& lodger) { return owners.contains(lodger); };
    bool isNarrowed = false;
    for (auto inner = owners.upper_bound(entry.run); inner != owners.end() && isWithin(*inner, entry.run); ++inner) {
        const bool standsForItsPart =
            inner->parent_path() == entry.run && !exists(fs, stateFolder(*inner)).value_or(true);
        isNarrowed = isNarrowed || standsForItsPart;
    }
    if (!isNarrowed)
        return true;
    const std::set<Path> lodgers = lodgersOf(fs, entry);
    return !lodgers.empty() && std::ranges::all_of(lodgers, isOwner);
}

Result<std::vector<JournalEntry>> readJournal(FileSystem& fs, const Conventions& conventions, const Path& run)
{
    std::vector<JournalEntry> journal;
    for (const Path& folder : {journalFolder(run), spareFolder(run)}) {
        // A home folder that cannot be read is no reason to refuse a change.
        if (!(folder == journalFolder(run) ? CAIRN_TRY(exists(fs, folder)) : exists(fs, folder).value_or(false)))
            continue;
        for (const DirEntry& file : CAIRN_TRY(fs.list(folder))) {
            if (file.name.ends_with(".json") && !file.name.starts_with('.'))
                journal.push_back(CAIRN_TRY(readEntry(fs, conventions, run, folder / file.name)));
        }
    }
    // Of an entry that is in both places, the one that got further counts.
    std::ranges::sort(journal, [](const JournalEntry& a, const JournalEntry& b) {
        return std::tie(a.id, b.status) < std::tie(b.id, a.status);
    });
    journal.erase(std::ranges::unique(journal, {}, &JournalEntry::id).begin(), journal.end());
    return journal;
}

Result<> writeJournalEntry(FileSystem& fs, const JournalEntry& entry)
{
    const bool isVersion1 = entry.listsAllRuns && std::ranges::none_of(entry.steps, leavesFolder);
    Json json{{"version", isVersion1 ? 1 : journalVersion},
              {"operation", entry.purpose.name},
              {"status", statusNames[std::size_t(entry.status)]},
              {"permanent", entry.permanent},
              {"time", entry.time},
              {"user", entry.user},
              {"runs", Json::array()},
              {"steps", Json::array()}};
    if (entry.isRevoked)
        json["revoked"] = true;
    for (const Path& other : entry.runs)
        json["runs"].push_back(pathToJson(relativePath(other, entry.run)));
    for (const Step& step : entry.steps)
        json["steps"].push_back(stepToJson(step, entry.run));
    const std::string text = pythonJson(json) + '\n';
    const Path spare = spareFolder(entry.run);
    Result<> written = writeInto(fs, journalFolder(entry.run), entry, text);
    if (written && entry.permanent)
        std::ignore = removeFrom(fs, spare, entry); // if it stays, the later status wins
    if (written.failedAs(ErrorKind::NoSpace) && entry.permanent && !spare.empty() && writeInto(fs, spare, entry, text))
        return {};
    return written;
}

Result<> removeJournalEntry(FileSystem& fs, const JournalEntry& entry)
{
    CAIRN_TRY(removeFrom(fs, journalFolder(entry.run), entry));
    return removeFrom(fs, spareFolder(entry.run), entry);
}

std::string newOperationId(std::string_view newest, std::string_view mark)
{
    const std::int64_t previous =
        parseInteger(newest.substr(0, std::min<std::size_t>(newest.find('-'), 18))).value_or(0);
    const std::string end = mark.empty() ? fmt::format("{:08x}", std::random_device()()) : std::string(mark);
    return fmt::format("{:016}-{}", std::max(now() / 1000, previous + 1), end);
}

} // namespace cairn
