// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/sidescores.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/inference/vocabulary.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t largestScoreFile = 256 * KiB;
const Words scoreSections{"metrics", "scores", "results", "performance"};

/// A "best so far" describes some earlier checkpoint.
void addScore(const std::string& name, std::optional<double> value, Metrics& metrics)
{
    if (value && guessDirection(name) && !hasWord(name, {"best", "min", "max"}))
        metrics.emplace(name, *value);
}

Result<> addJsonScores(const std::string& text, const Path& file, Metrics& metrics)
{
    const Json document = CAIRN_TRY(parseJson(text, file));
    std::vector<const Json*> sections{&document};
    for (const std::string_view key : scoreSections)
        sections.push_back(&member(document, key));
    for (const Json* section : sections) {
        for (const auto& item : section->items()) {
            addScore(item.key(), numberAt(*section, item.key()), metrics);
            const bool isOfAPhase = isValidationMetric(item.key()) || hasWord(item.key(), {"train", "test"});
            if (!isOfAPhase || !item.value().is_object())
                continue;
            for (const auto& inner : item.value().items())
                addScore(item.key() + '/' + inner.key(), numberAt(item.value(), inner.key()), metrics);
        }
    }
    return {};
}

Result<> addYamlScores(const std::string& text, const Path& file, Metrics& metrics)
{
    try {
        const YAML::Node document = YAML::Load(text);
        for (const auto& item : document.IsMap() ? document : YAML::Node())
            addScore(item.first.as<std::string>(""), parseNumber(item.second.as<std::string>("")), metrics);
        return {};
    } catch (const YAML::Exception& error) {
        return corrupt(file, "line {}: {}", error.mark.line + 1, error.msg);
    }
}

Path scoreFileOf(const Checkpoint& checkpoint)
{
    if (!checkpoint.scoreFile.empty() || !checkpoint.isFolder)
        return checkpoint.scoreFile;
    for (const TreeEntry& file : checkpoint.files) {
        const std::string_view name = file.path.native();
        if (name.ends_with(".json") && namesScores(nameOf(file.path)) && checkpoint.path == file.path.parent_path())
            return file.path;
    }
    return {};
}

} // namespace

void addSideScores(FileSystem& fs, Run& run)
{
    for (Checkpoint& checkpoint : run.checkpoints) {
        const Path file = scoreFileOf(checkpoint);
        if (file.empty())
            continue;
        const auto text = readTextFile(fs, file, largestScoreFile);
        if (text.failedAs(ErrorKind::Unreadable))
            run.hold(text.error());
        const bool isYaml = file.extension() == ".yaml" || file.extension() == ".yml";
        const Result<> added =
            text ? (isYaml ? addYamlScores : addJsonScores)(*text, file, checkpoint.metrics) : Result<>();
        if (!added)
            run.problems.push_back(added.error());
    }
}

} // namespace cairn
