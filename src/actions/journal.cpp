// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/journal.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/runstate.h"
#include "codec/wrapper.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

namespace cairn {
namespace {

// In the order of the enumerations.
constexpr auto statusNames = std::to_array<std::string_view>({"started", "done", "undoing", "undone"});
constexpr auto stepNames = std::to_array<std::string_view>({"trash", "install", "compress", "restore", "record"});

Path journalFolder(const Path& run)
{
    return stateFolder(run) / "journal";
}

Path fileOf(const JournalEntry& entry)
{
    return journalFolder(entry.run) / (entry.id + ".json");
}

template <typename Enum, std::size_t Count>
std::optional<Enum> named(const std::array<std::string_view, Count>& names, const std::optional<std::string>& name)
{
    const auto* found = std::ranges::find(names, name.value_or(""));
    return found == names.end() ? std::nullopt : std::optional(Enum(found - names.begin()));
}

Json toJson(const Step& step, const Path& run)
{
    Json json{{"kind", stepNames.at(std::size_t(step.kind))}, {"path", pathToJson(relativePath(step.path, run))}};
    if (step.kind == StepKind::Compress || step.kind == StepKind::Restore)
        json.update({{"output", pathToJson(relativePath(step.output, run))},
                     {"level", step.level},
                     {"keeps_folder_time", step.keepsFolderTime}});
    if (step.kind == StepKind::Install)
        json.update({{"source", pathToJson(relativePath(step.source, run))},
                     {"source_state", step.sourceState},
                     {"digest", step.digest}});
    if (step.kind == StepKind::Record)
        json.update({{"before", step.before ? Json(*step.before) : Json()}, {"after", step.after}});
    return json;
}

/// A run may come from a stranger, so no path in its journal may lead out of it.
Result<Path> pathAt(const Json& json, std::string_view key, const Path& run, const Path& file)
{
    const auto path = pathFromJson(member(json, key));
    if (!path || !staysInside(*path))
        return corrupt(file, "the '{}' of a step is missing, or lies outside the run", key);
    return run / *path;
}

Result<Step> stepFromJson(const Json& json, const Path& run, const Path& file)
{
    const auto kind = named<StepKind>(stepNames, stringAt(json, "kind"));
    if (!kind)
        return corrupt(file, "a step is of an unknown kind");
    Step step{*kind};
    step.path = CAIRN_TRY(pathAt(json, "path", run, file));
    if (step.kind == StepKind::Compress || step.kind == StepKind::Restore)
        step.output = CAIRN_TRY(pathAt(json, "output", run, file));
    if (step.kind == StepKind::Install)
        step.source = CAIRN_TRY(pathAt(json, "source", run, file));
    step.level = int(integerAt(json, "level").value_or(0));
    step.keepsFolderTime = member(json, "keeps_folder_time") == true;
    step.sourceState = stringAt(json, "source_state").value_or("");
    step.digest = stringAt(json, "digest").value_or("");
    step.before = stringAt(json, "before");
    step.after = stringAt(json, "after").value_or("");
    return step;
}

Result<JournalEntry> readEntry(FileSystem& fs, const Path& run, const Path& file)
{
    const Json json = CAIRN_TRY(readVersionedFile(fs, file));
    const auto operation = operationNamed(stringAt(json, "operation").value_or(""));
    const auto status = named<JournalStatus>(statusNames, stringAt(json, "status"));
    if (!operation || !status || !isDigit(nameOf(file)[0]))
        return corrupt(file, "it is not a journal entry");
    JournalEntry entry{run,
                       file.stem(),
                       *operation,
                       *status,
                       member(json, "permanent") == true,
                       stringAt(json, "time").value_or(""),
                       stringAt(json, "user").value_or("")};
    for (const Json& other : member(json, "runs"))
        entry.runs.push_back(absolutePath(run / pathFromJson(other).value_or(".")));
    for (const Json& step : member(json, "steps"))
        entry.steps.push_back(CAIRN_TRY(stepFromJson(step, run, file)));
    return entry;
}

} // namespace

std::string JournalEntry::title() const
{
    return fmt::format("the {} of {}", nounFor(operation), replaceAll(time.substr(0, 16), "T", " "));
}

Path JournalEntry::trashPlace(const Path& path) const
{
    return trashFolder(run) / id / relativePath(path, run);
}

bool canBeReversed(const Step& step)
{
    return step.kind != StepKind::Restore || lowered(step.path.extension().native()) == gzipWrapper().suffix;
}

Result<std::vector<JournalEntry>> readJournal(FileSystem& fs, const Path& run)
{
    std::vector<JournalEntry> journal;
    if (!CAIRN_TRY(exists(fs, journalFolder(run))))
        return journal;
    for (const DirEntry& file : CAIRN_TRY(fs.list(journalFolder(run)))) {
        if (file.name.ends_with(".json") && !file.name.starts_with('.'))
            journal.push_back(CAIRN_TRY(readEntry(fs, run, journalFolder(run) / file.name)));
    }
    std::ranges::sort(journal, {}, &JournalEntry::id);
    return journal;
}

Result<> writeJournalEntry(FileSystem& fs, const JournalEntry& entry)
{
    Json json{{"version", stateVersion},
              {"operation", nameOf(entry.operation)},
              {"status", statusNames[std::size_t(entry.status)]},
              {"permanent", entry.permanent},
              {"time", entry.time},
              {"user", entry.user},
              {"runs", Json::array()},
              {"steps", Json::array()}};
    for (const Path& other : entry.runs)
        json["runs"].push_back(pathToJson(relativePath(other, entry.run)));
    for (const Step& step : entry.steps)
        json["steps"].push_back(toJson(step, entry.run));
    CAIRN_TRY(makeFolders(fs, journalFolder(entry.run)));
    return writeAtomically(fs, fileOf(entry), pythonJson(json) + '\n');
}

Result<> removeJournalEntry(FileSystem& fs, const JournalEntry& entry)
{
    CAIRN_TRY(fs.remove(fileOf(entry)));
    return fs.syncFolder(journalFolder(entry.run));
}

std::string newOperationId(std::string_view newest)
{
    const std::int64_t previous =
        parseInteger(newest.substr(0, std::min<std::size_t>(newest.find('-'), 18))).value_or(0);
    return fmt::format("{:016}-{:08x}", std::max(now() / 1000, previous + 1), std::random_device()());
}

std::string currentUser()
{
    std::array<char, 4096> buffer{};
    passwd record{};
    passwd* found = nullptr;
    ::getpwuid_r(::geteuid(), &record, buffer.data(), buffer.size(), &found);
    return found ? found->pw_name : std::to_string(::geteuid());
}

} // namespace cairn
