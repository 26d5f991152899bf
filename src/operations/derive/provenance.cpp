// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/provenance.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/processid.h"
#include "base/text.h"
#include "journal/entry.h"

namespace cairn {
namespace {

class Sha256Sink final : public ByteSink {
public:
    explicit Sha256Sink(ByteSink* next)
        : m_next(next)
    {
    }

    Result<> write(Bytes bytes) override
    {
        digest.add(bytes);
        return m_next ? m_next->write(bytes) : Result<>();
    }

    Sha256 digest;

private:
    ByteSink* m_next;
};

Result<std::string> checksumOfCopy(FileSystem& fs, const CopiedFile& file, const Task& task)
{
    const SourcePtr source = file.from.empty() ? memorySource(file.text) : CAIRN_TRY(fs.open(file.from));
    Sha256Sink sink(nullptr);
    Task quiet = task.quiet();
    CAIRN_TRY(forEachBlock(*source, quiet, [&](Bytes block) { return sink.write(block); }));
    return sink.digest.finishHex();
}

std::string checksumLine(const std::string& digest, const std::string& name)
{
    const std::string escaped = replaceAll(replaceAll(replaceAll(name, "\\", "\\\\"), "\n", "\\n"), "\r", "\\r");
    return fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", digest, escaped);
}

/// An object whose keys count from 0 was a list.
void restoreLists(Json& node)
{
    if (!node.is_object() || node.empty())
        return;
    for (Json& child : node)
        restoreLists(child);
    Json list = Json::array();
    while (node.contains(std::to_string(list.size())))
        list.push_back(node[std::to_string(list.size())]);
    if (list.size() == node.size())
        node = std::move(list);
}

/// Undoes the joining of keys with `/`.
Json nestedSettings(const std::vector<StoredValue>& values)
{
    constexpr std::size_t deepest = 16;
    Json root = Json::object();
    for (const StoredValue& stored : values) {
        std::vector<std::string_view> keys = split(stored.name, '/');
        if (keys.size() > deepest)
            keys = {stored.name};
        Json* node = &root;
        for (const std::string_view key : keys) {
            if (!node->is_object())
                *node = Json::object();
            node = &(*node)[std::string(key)];
        }
        *node = std::visit([](const auto& value) { return Json(value); }, stored.value);
    }
    for (Json& child : root)
        restoreLists(child);
    return root;
}

Json textOrNull(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
}

} // namespace

const Promotion* promotionOf(const Origin& origin)
{
    const Run& run = *origin.run;
    const Checkpoint* whole = run.owner(origin.checkpoint.path);
    const Path key = stateKey(run.path, whole ? whole->path : origin.checkpoint.path);
    const Promotion* found = nullptr;
    for (const Promotion& promotion : run.promotions) {
        const bool isItsCopy = &promotion == &run.promotions.back() && promotion.destination == key;
        if (promotion.source == key || isItsCopy)
            found = &promotion;
    }
    return found;
}

std::string provenanceText(const Origin& origin, const ExportFacts& facts)
{
    const Checkpoint& source = origin.checkpoint;
    Json json{{"version", 1},
              {"weights", facts.files[0]},
              {"model_class", textOrNull(facts.modelClass)},
              {"base_model", textOrNull(facts.baseModel)},
              {"hyper_parameters", nestedSettings(facts.hyperParameters)},
              {"metrics", source.metrics},
              {"promotion", nullptr}};
    json["origin"] = {{"host", thisProcess().host},
                      {"run", pathToJson(origin.run->path)},
                      {"layout", origin.run->layout},
                      {"checkpoint", pathToJson(source.path)},
                      {"step", source.step && origin.run->axis == Axis::Step ? Json(*source.step) : Json()},
                      {"epoch", source.epoch ? Json(*source.epoch) : Json()},
                      {"saved", formatLocalTime(source.modified)}};
    json["exported"] = {{"time", formatLocalTime(now())}, {"user", currentUser()}, {"cairn", CAIRN_VERSION}};
    if (const Promotion* promotion = promotionOf(origin))
        json["promotion"] = {{"time", promotion->time}, {"user", promotion->user}, {"note", promotion->note}};
    return pythonJson(json) + '\n';
}

CopiedFile checksumsOf(std::vector<CopiedFile>& files)
{
    const auto written = std::make_shared<std::map<Path, std::string>>();
    for (CopiedFile& file : files) {
        if (!file.rewrite)
            continue;
        file.rewrite = [written, name = file.name, rewrite = file.rewrite](FileSystem& fs, const SourcePtr& from,
                                                                           ByteSink& sink, Task& task) {
            Sha256Sink hashing(&sink);
            Result<> done = rewrite(fs, from, hashing, task);
            (*written)[name] = hashing.digest.finishHex();
            return done;
        };
    }
    const auto list = [written, files](FileSystem& fs, Task& task) -> Result<std::string> {
        std::string text;
        for (const CopiedFile& file : files)
            text += checksumLine(file.rewrite ? (*written)[file.name] : CAIRN_TRY(checksumOfCopy(fs, file, task)),
                                 file.name);
        return text;
    };
    return {.name = checksumsName, .lateText = list};
}

} // namespace cairn
