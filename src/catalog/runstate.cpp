// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/runstate.h"

#include "base/json.h"
#include "catalog/foldertree.h"
#include "codec/wrapper.h"

namespace cairn {

Path stateFolder(const Path& run)
{
    return run / stateFolderName;
}

Path pinsFile(const Path& run)
{
    return stateFolder(run) / "pins.json";
}

Path promotionFile(const Path& run)
{
    return stateFolder(run) / "promotion.json";
}

Path trashFolder(const Path& run)
{
    return stateFolder(run) / "trash";
}

Path stateKey(const Path& run, const Path& checkpoint)
{
    return withoutWrapperSuffix(relativePath(checkpoint, run).native());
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
    const Json pins = CAIRN_TRY(readVersionedFile(fs, pinsFile(run)));
    if (!pins.is_null() && !member(pins, "pins").is_array())
        return corrupt(pinsFile(run), "it has no list of pins");
    for (const Json& pin : member(pins, "pins")) {
        const auto path = pathFromJson(member(pin, "path"));
        if (!path)
            return corrupt(pinsFile(run), "a pin has no path");
        state.pins.insert(*path);
    }

    const Json promotion = CAIRN_TRY(readVersionedFile(fs, promotionFile(run)));
    if (!promotion.is_null()) {
        const auto source = pathFromJson(member(promotion, "source"));
        const auto destination = pathFromJson(member(promotion, "destination"));
        if (!source || !destination)
            return corrupt(promotionFile(run), "it lacks a source or a destination");
        state.promotion = {*source, *destination, pathFromJson(member(promotion, "trainer_best")).value_or(Path()),
                           stringAt(promotion, "time").value_or(""), stringAt(promotion, "user").value_or("")};
    }
    return state;
}

std::string pinsText(const std::set<Path>& pins)
{
    Json list = Json::array();
    for (const Path& pin : pins)
        list.push_back({{"path", pathToJson(pin)}});
    return pythonJson({{"version", stateVersion}, {"pins", list}}) + '\n';
}

std::string promotionText(const Promotion& promotion)
{
    return pythonJson({{"version", stateVersion},
                       {"source", pathToJson(promotion.source)},
                       {"destination", pathToJson(promotion.destination)},
                       {"trainer_best", promotion.trainerBest.empty() ? Json() : pathToJson(promotion.trainerBest)},
                       {"time", promotion.time},
                       {"user", promotion.user}})
           + '\n';
}

} // namespace cairn
