// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/runstate.h"

#include "base/json.h"
#include "catalog/foldertree.h"
#include "catalog/names.h"
#include "codec/wrapper.h"

namespace cairn {
namespace {

/// The list under `key`, each item of which has a `path`. Empty if the file does not exist.
Result<std::vector<std::pair<Path, Json>>> readItems(FileSystem& fs, const Path& file, std::string_view key)
{
    const Json document = CAIRN_TRY(readVersionedFile(fs, file));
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

std::string itemsText(std::string_view key, const Json& items)
{
    return pythonJson({{"version", stateVersion}, {key, items}}) + '\n';
}

std::string textAt(const Json& object, std::string_view key)
{
    return stringAt(object, key).value_or("");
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

Path stateKey(const Path& run, const Path& checkpoint)
{
    std::string key(withoutWrapperSuffix(relativePath(checkpoint, run).native()));
    key.resize(key.size() - (key.ends_with(backupSuffix) ? backupSuffix.size() : 0));
    return key;
}

Result<Json> readVersionedFile(FileSystem& fs, const Path& file)
{
    auto document = readJsonFile(fs, file);
    if (!document)
        return document.failedAs(ErrorKind::NotFound) ? Result<Json>(tl::in_place) : document;
    const auto version = integerAt(*document, "version");
    if (!version)
        return corrupt(file, "it has no version");
    if (*version > stateVersion)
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
    for (const auto& [path, promotion] : CAIRN_TRY(readItems(fs, promotionFile(run), "promotions"))) {
        const auto destination = pathFromJson(member(promotion, "destination"));
        if (!destination)
            return corrupt(promotionFile(run), "one of its promotions has no destination");
        state.promotions.push_back({path, *destination,
                                    pathFromJson(member(promotion, "trainer_best")).value_or(Path()),
                                    textAt(promotion, "time"), textAt(promotion, "user"), textAt(promotion, "note")});
    }
    for (const auto& [path, item] : CAIRN_TRY(readItems(fs, publicationsFile(run), "publications")))
        state.publications[path] = {textAt(item, "artifact"), textAt(item, "run_id")};
    const Json ranking = CAIRN_TRY(readVersionedFile(fs, rankingFile(run)));
    if (const auto metric = stringAt(ranking, "metric"))
        state.ranking = {*metric, textAt(ranking, "mode") == "max" ? Direction::Max : Direction::Min};
    return state;
}

std::string publicationsText(const std::map<Path, Publication>& publications)
{
    Json list = Json::array();
    for (const auto& [path, publication] : publications)
        list.push_back({{"path", pathToJson(path)}, {"artifact", publication.artifact}, {"run_id", publication.runId}});
    return itemsText("publications", list);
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
