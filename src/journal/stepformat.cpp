// SPDX-License-Identifier: GPL-3.0-or-later
#include "journal/stepformat.h"

namespace cairn {
namespace {

struct StepWriter {
    const Path& run;

    Json relative(const Path& path) const { return pathToJson(relativePath(path, run)); }

    Json operator()(const TrashStep& trash) const
    {
        Json json{{"kind", "trash"}};
        if (trash.leavesFolder)
            json["leaves_folder"] = true;
        return json;
    }

    Json operator()(const InstallStep& install) const
    {
        return {{"kind", "install"},
                {"source", relative(install.source)},
                {"source_state", install.sourceState},
                {"digest", install.digest}};
    }

    Json operator()(const TranscodeStep& transcode) const
    {
        Json json{{"kind", transcode.compresses ? "compress" : "restore"}, {"output", relative(transcode.output)}};
        if (transcode.level != 0)
            json["level"] = transcode.level;
        if (!transcode.store.empty())
            json["store"] = relative(transcode.store);
        if (!transcode.neighbour.empty())
            json["neighbour"] = relative(transcode.neighbour);
        return json;
    }

    Json operator()(const RecordStep& record) const
    {
        return {{"kind", "record"}, {"before", record.before ? Json(*record.before) : Json()}, {"after", record.after}};
    }

    Json operator()(const MoveStep& move) const
    {
        return {{"kind", "move"}, {"output", relative(move.output)}, {"digest", move.digest}};
    }

    Json operator()(const PurgeStep&) const { return {{"kind", "purge"}}; }
};

struct StepReader {
    const Json& json;
    const Path& run;
    const Path& file;

    std::string textAt(std::string_view key) const { return stringAt(json, key).value_or(""); }

    Result<Path> pathAt(std::string_view key) const
    {
        const auto path = pathFromJson(member(json, key));
        if (!path || !staysInside(*path))
            return corrupt(file, "the '{}' of a step is missing, or lies outside the run", key);
        return run / *path;
    }

    Result<Path> optionalPathAt(std::string_view key) const
    {
        return member(json, key).is_null() ? Path() : pathAt(key);
    }

    Result<decltype(Step::action)> action() const
    {
        const std::string kind = textAt("kind");
        if (kind == "trash")
            return TrashStep{.leavesFolder = member(json, "leaves_folder") == true};
        if (kind == "record")
            return RecordStep{.before = stringAt(json, "before"), .after = textAt("after")};
        if (kind == "install") {
            // It is only ever looked at, and an export has its source elsewhere.
            const Path source = absolutePath(run / pathFromJson(member(json, "source")).value_or("."));
            return InstallStep{.source = source, .sourceState = textAt("source_state"), .digest = textAt("digest")};
        }
        if (kind == "move") {
            const Path output = CAIRN_TRY(pathAt("output"));
            return MoveStep{.output = output, .digest = textAt("digest")};
        }
        if (kind != "compress" && kind != "restore")
            return corrupt(file, "a step is of an unknown kind");
        TranscodeStep transcode{.compresses = kind == "compress", .level = int(integerAt(json, "level").value_or(0))};
        transcode.output = CAIRN_TRY(pathAt("output"));
        transcode.store = CAIRN_TRY(optionalPathAt("store"));
        transcode.neighbour = CAIRN_TRY(optionalPathAt("neighbour"));
        return transcode;
    }
};

} // namespace

Json stepToJson(const Step& step, const Path& run)
{
    const StepWriter writer{run};
    Json json = std::visit(writer, step.action);
    json["path"] = writer.relative(step.path);
    if (step.folderTime)
        json["folder_time"] = *step.folderTime;
    return json;
}

Result<Step> stepFromJson(const Json& json, const Path& run, const Path& file)
{
    const StepReader reader{json, run, file};
    Step step;
    step.action = CAIRN_TRY(reader.action());
    step.path = CAIRN_TRY(reader.pathAt("path"));
    if (const Json& time = member(json, "folder_time"); time.is_number_integer())
        step.folderTime = time.get<Timestamp>();
    return step;
}

} // namespace cairn
