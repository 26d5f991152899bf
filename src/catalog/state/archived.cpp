// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/archived.h"

#include "base/json.h"
#include "catalog/state/runstate.h"

#include "base/suffixes.h"
#include "base/text.h"
#include "metrics/logs.h"
#include <algorithm>
#include <map>

namespace cairn {
namespace {

Result<Checkpoint> readArchiveRecord(FileSystem& fs, const Path& run, const Path& file)
{
    const Json json = CAIRN_TRY(readVersionedFile(fs, file));
    const Path path = pathFromJson(member(json, "path")).value_or(Path());
    Checkpoint archived;
    archived.archived = pathFromJson(member(json, "archived")).value_or(Path());
    if (path.empty() || !staysInside(path) || archived.archived.empty())
        return corrupt(file, "it is not the record of an archived checkpoint");

    archived.path = absolutePath(run / path);
    archived.isFolder = member(json, "folder") == true;
    archived.series = stringAt(json, "series").value_or("");
    archived.step = integerAt(json, "step");
    archived.epoch = numberAt(json, "epoch");
    archived.bytes = std::uint64_t(std::max<std::int64_t>(integerAt(json, "bytes").value_or(0), 0));
    archived.modified = integerAt(json, "modified").value_or(0);
    for (const auto& [name, value] : member(json, "metrics").items()) {
        if (value.is_number())
            archived.metrics[name] = value.get<double>();
    }
    return archived;
}

/// Unlike a state key it keeps `.backup`, since a backup cannot stand for an original that is archived.
Path plainNameOf(const Checkpoint& checkpoint)
{
    return withoutWrapperSuffix(checkpoint.path.native());
}

/// Of several that had one name, the one that was written last.
std::map<Path, Checkpoint> readArchiveRecords(FileSystem& fs, const Run& run, std::vector<Error>& problems)
{
    std::map<Path, Checkpoint> byKey;
    const auto entries = fs.list(archivedFolder(run.path));
    if (!entries && !entries.failedAs(ErrorKind::NotFound))
        problems.push_back(entries.error());
    for (const DirEntry& entry : entries.value_or(std::vector<DirEntry>())) {
        if (!entry.name.ends_with(".json"))
            continue;
        auto archived = readArchiveRecord(fs, run.path, archivedFolder(run.path) / entry.name);
        if (!archived) {
            problems.push_back(archived.error());
            continue;
        }
        Checkpoint& known = byKey[plainNameOf(*archived)];
        if (known.path.empty() || known.modified < archived->modified)
            known = std::move(*archived);
    }
    return byKey;
}

} // namespace

Path archivedFolder(const Path& run)
{
    return stateFolder(run) / "archived";
}

std::string archiveRecordText(const Path& run, const Checkpoint& archived)
{
    const Json json{{"version", stateVersion},
                    {"path", pathToJson(relativePath(archived.path, run))},
                    {"archived", pathToJson(archived.archived)},
                    {"folder", archived.isFolder},
                    {"series", printable(archived.series)},
                    {"step", archived.step ? Json(*archived.step) : Json()},
                    {"epoch", archived.epoch ? Json(*archived.epoch) : Json()},
                    {"metrics", archived.metrics},
                    {"bytes", archived.bytes},
                    {"modified", archived.modified}};
    return pythonJson(json) + '\n';
}

void findArchived(FileSystem& fs, Run& run)
{
    std::map<Path, Checkpoint> byKey = readArchiveRecords(fs, run, run.problems);
    if (byKey.empty())
        return;
    for (const Checkpoint& present : run.checkpoints) {
        byKey.erase(plainNameOf(present));
    }
    for (auto& [key, archived] : byKey) {
        if (std::erase(run.missingBests, nameOf(key)) > 0)
            run.problems.push_back({ErrorKind::NotFound, archived.path, "it is the trainer's best, and is archived"});
        run.archived.push_back(std::move(archived));
    }
    std::ranges::stable_sort(run.archived, {}, [](const Checkpoint& c) { return std::pair(c.step, c.modified); });
}

std::vector<Checkpoint> findDisplaced(FileSystem& fs, const Run& run)
{
    constexpr Timestamp coarsestClock = 2 * nanosPerSecond;
    std::vector<Error> ignored;
    std::map<Path, Checkpoint> byKey = readArchiveRecords(fs, run, ignored);
    std::vector<Checkpoint> displaced;
    for (const Checkpoint& present : run.checkpoints) {
        const auto archived = byKey.extract(plainNameOf(present));
        if (archived && std::abs(archived.mapped().modified - present.modified) > coarsestClock)
            displaced.push_back(std::move(archived.mapped()));
    }
    return displaced;
}

Path archivedCurvesFile(const Path& run)
{
    return archivedFolder(run) / "curves.csv";
}

void addArchivedScores(FileSystem& fs, RunData& data, const Task& task)
{
    History& history = data.history;
    if (data.run.archived.empty())
        return;
    History own = readLogs(fs, {archivedCurvesFile(data.run.path)}, history.axis, task).value_or(History());
    for (auto& [name, points] : own.series) { // what is here now has the last word on the steps that it covers
        if (const auto live = history.series.find(name); live != history.series.end() && !live->second.empty())
            std::erase_if(points, [last = live->second.back().step](const Point& point) { return point.step <= last; });
    }
    for (const Checkpoint& checkpoint : data.run.archived) {
        for (const auto& [name, value] : checkpoint.metrics) {
            if (checkpoint.step && !history.sources.contains(name))
                own.series[name].push_back({double(*checkpoint.step), value});
        }
    }
    for (const auto& [name, points] : own.series) {
        Series& series = history.series[name];
        series.insert(series.end(), points.begin(), points.end());
        std::ranges::stable_sort(series, {}, &Point::step);
        series.erase(std::ranges::unique(series, {}, &Point::step).begin(), series.end());
    }
}

} // namespace cairn
