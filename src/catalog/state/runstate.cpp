// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/runstate.h"

#include "base/json.h"
#include "catalog/inference/fields.h"
#include "catalog/inference/names.h"
#include "catalog/scan/foldertree.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

/// The list under `key`, each item of which has a `path`. Empty if the document is null.
Result<std::vector<std::pair<Path, Json>>> itemsOf(const Json& document, const Path& file, std::string_view key)
{
    if (!document.is_null() && !member(document, key).is_array())
        return corrupt(file, "it has no list of {}", key);
    std::vector<std::pair<Path, Json>> items;
    for (const Json& item : member(document, key)) {
        const auto path = pathFromJson(member(item, "path"));
        if (!path)
            return corrupt(file, "one of its {} has no path", key);
        items.emplace_back(*path, item);
    }
    return items;
}

Result<std::vector<std::pair<Path, Json>>> readItems(FileSystem& fs, const Path& file, std::string_view key)
{
    return itemsOf(CAIRN_TRY(readVersionedFile(fs, file)), file, key);
}

std::string itemsText(std::string_view key, const Json& items)
{
    return pythonJson({{"version", stateVersion}, {key, items}}) + '\n';
}

std::string textAt(const Json& object, std::string_view key)
{
    return stringAt(object, key).value_or("");
}

Result<std::vector<Promotion>> promotionsOf(const Json& document, const Path& file)
{
    std::vector<Promotion> promotions;
    for (const auto& [path, promotion] : CAIRN_TRY(itemsOf(document, file, "promotions"))) {
        const auto destination = pathFromJson(member(promotion, "destination"));
        if (!destination)
            return corrupt(file, "one of its promotions has no destination");
        promotions.push_back({path, *destination, pathFromJson(member(promotion, "trainer_best")).value_or(Path()),
                              textAt(promotion, "time"), textAt(promotion, "user"), textAt(promotion, "note")});
    }
    return promotions;
}

} // namespace

Path stateFolder(const Path& run)
{
    return run / stateFolderName;
}

Path pinsFile(const Path& run)
{
    return stateFolder(run) / "pins.json";
}

Path notesFile(const Path& run)
{
    return stateFolder(run) / "notes.json";
}

Path rankingFile(const Path& run)
{
    return stateFolder(run) / "ranking.json";
}

Path seriesFile(const Path& run)
{
    return stateFolder(run) / "series.json";
}

Path promotionFile(const Path& run)
{
    return stateFolder(run) / "promotions.json";
}

Path publicationsFile(const Path& run)
{
    return stateFolder(run) / "publications.json";
}

Path trashFolder(const Path& run)
{
    return stateFolder(run) / "trash";
}

Path journalFolder(const Path& run)
{
    return stateFolder(run) / "journal";
}

Path seriesKey(const Path& checkpoint)
{
    return skeletonOf(stateKey(checkpoint.parent_path(), checkpoint).native());
}

Result<Json> readVersionedFile(FileSystem& fs, const Path& file, int newestVersion)
{
    auto document = readJsonFile(fs, file);
    if (!document)
        return document.failedAs(ErrorKind::NotFound) ? Result<Json>(tl::in_place) : document;
    const auto version = integerAt(*document, "version");
    if (!version)
        return corrupt(file, "it has no version");
    if (*version > newestVersion)
        return fail(ErrorKind::Unsupported, file, "a later Cairn wrote it (version {}); upgrade to use it", *version);
    return document;
}

Result<RunState> readRunState(FileSystem& fs, const Path& run)
{
    RunState state;
    for (const auto& [path, pin] : CAIRN_TRY(readItems(fs, pinsFile(run), "pins")))
        state.pins.insert(path);
    for (const auto& [path, note] : CAIRN_TRY(readItems(fs, notesFile(run), "notes")))
        state.notes[path] = {textAt(note, "text"), textAt(note, "time"), textAt(note, "user")};
    state.promotions =
        CAIRN_TRY(promotionsOf(CAIRN_TRY(readVersionedFile(fs, promotionFile(run))), promotionFile(run)));
    for (const auto& [path, item] : CAIRN_TRY(readItems(fs, publicationsFile(run), "publications")))
        state.publications[path] = {textAt(item, "artifact"), textAt(item, "run_id")};
    for (const auto& [path, item] : CAIRN_TRY(readItems(fs, seriesFile(run), "series")))
        state.series[path] = textAt(item, "mark") == "saves";
    const Json ranking = CAIRN_TRY(readVersionedFile(fs, rankingFile(run)));
    if (const auto metric = stringAt(ranking, "metric"))
        state.ranking = {*metric, textAt(ranking, "mode") == "max" ? Direction::Max : Direction::Min};
    return state;
}

Result<RunState> readRunState(FileSystem& fs, const Run& run)
{
    RunState state = CAIRN_TRY(readRunState(fs, run.path));
    for (const Path& annex : run.annexes) {
        merge(state, rekeyed(CAIRN_TRY(readRunState(fs, annex)), [&](const Path& key) {
                  const Path path = run.knownAs(absolutePath(annex / key));
                  return isWithin(path, run.path) ? relativePath(path, run.path) : Path();
              }));
    }
    return state;
}

RunState rekeyed(const RunState& state, const std::function<Path(const Path&)>& rekey)
{
    RunState result{.ranking = state.ranking, .series = state.series};
    for (const Path& pin : state.pins)
        result.pins.insert(rekey(pin));
    for (const auto& [key, note] : state.notes)
        result.notes[rekey(key)] = note;
    for (const auto& [key, publication] : state.publications)
        result.publications[rekey(key)] = publication;
    result.pins.erase(Path());
    result.notes.erase(Path());
    result.publications.erase(Path());
    for (Promotion promotion : state.promotions) {
        for (Path* key : {&promotion.source, &promotion.destination, &promotion.trainerBest})
            *key = key->empty() ? Path() : rekey(*key);
        if (!promotion.source.empty())
            result.promotions.push_back(std::move(promotion));
    }
    return result;
}

void merge(RunState& state, RunState other)
{
    state.pins.merge(other.pins);
    state.notes.merge(other.notes);
    state.series.merge(other.series);
    state.publications.merge(other.publications);
    if (!state.ranking)
        state.ranking = other.ranking;
    for (Promotion& promotion : other.promotions) {
        if (std::ranges::count(state.promotions, promotion.time, &Promotion::time) > 0)
            continue;
        const auto later = std::ranges::upper_bound(state.promotions, promotion.time, {}, &Promotion::time);
        state.promotions.insert(later, std::move(promotion));
    }
}

Result<std::vector<Promotion>> parsePromotions(std::string_view text, const Path& file)
{
    return promotionsOf(CAIRN_TRY(parseJson(text, file)), file);
}

std::string publicationsText(const std::map<Path, Publication>& publications)
{
    Json list = Json::array();
    for (const auto& [path, publication] : publications)
        list.push_back({{"path", pathToJson(path)}, {"artifact", publication.artifact}, {"run_id", publication.runId}});
    return itemsText("publications", list);
}

std::string seriesText(const std::map<Path, bool>& series)
{
    Json list = Json::array();
    for (const auto& [key, areSaves] : series)
        list.push_back({{"path", pathToJson(key)}, {"mark", areSaves ? "saves" : "never"}});
    return itemsText("series", list);
}

std::string rankingText(const std::optional<RankingMetric>& ranking)
{
    Json json{{"version", stateVersion}};
    if (ranking)
        json.update({{"metric", ranking->name}, {"mode", ranking->direction == Direction::Max ? "max" : "min"}});
    return pythonJson(json) + '\n';
}

std::string pinsText(const std::set<Path>& pins)
{
    Json list = Json::array();
    for (const Path& pin : pins)
        list.push_back({{"path", pathToJson(pin)}});
    return itemsText("pins", list);
}

std::string notesText(const std::map<Path, Note>& notes)
{
    Json list = Json::array();
    for (const auto& [path, note] : notes)
        list.push_back({{"path", pathToJson(path)}, {"text", note.text}, {"time", note.time}, {"user", note.user}});
    return itemsText("notes", list);
}

std::string promotionsText(const std::vector<Promotion>& promotions)
{
    Json list = Json::array();
    for (const Promotion& promotion : promotions)
        list.push_back({{"path", pathToJson(promotion.source)},
                        {"destination", pathToJson(promotion.destination)},
                        {"trainer_best", promotion.trainerBest.empty() ? Json() : pathToJson(promotion.trainerBest)},
                        {"time", promotion.time},
                        {"user", promotion.user},
                        {"note", promotion.note}});
    return itemsText("promotions", list);
}

} // namespace cairn
