// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/savedrules.h"

#include "api/json.h"
#include "api/values/address.h"
#include "api/values/location.h"
#include "base/text.h"
#include "base/userfolders.h"

namespace cairn {
namespace {

constexpr int savedRulesVersion = 1;

struct RulesFile {
    int version = savedRulesVersion;
    SavedRules rules;

    CAIRN_FIELDS(version, rules)
};

Path rulesFile()
{
    return userConfigFolder() / "rules.json";
}

RetentionRules withoutConsent(RetentionRules rules)
{
    rules.permanent = false;
    rules.confirmsRuns = false;
    rules.nestedRuns = true;
    return rules;
}

} // namespace

Result<SavedRules> readSavedRules()
{
    if (userConfigFolder().empty() || !CAIRN_TRY(exists(realFileSystem(), rulesFile())))
        return SavedRules();
    const Json document = CAIRN_TRY(readJsonFile(realFileSystem(), rulesFile()));
    if (integerAt(document, "version") > savedRulesVersion)
        return fail(ErrorKind::Unsupported, rulesFile(), "a later Cairn wrote it; upgrade to use it");
    auto file = json::Reader(json::Reader::UnknownKeys::Refused).read<RulesFile>(document);
    if (!file)
        return corrupt(rulesFile(), "{}", file.error().cause);
    for (auto& [name, rules] : file->rules)
        rules = withoutConsent(rules);
    return std::move(file->rules);
}

Result<RetentionRules> savedRulesNamed(const std::string& name)
{
    std::vector<std::string> names;
    for (const auto& [each, rules] : CAIRN_TRY(readSavedRules())) {
        if (each == name)
            return rules;
        names.push_back(each);
    }
    return fail(ErrorKind::Usage, {}, "no rules are saved as '{}'; {}", name,
                names.empty() ? "none are saved yet" : "the names are " + join(names, ", "));
}

Result<> saveRules(const std::string& name, const std::optional<RetentionRules>& rules)
{
    if (trimmed(name).empty() || printable(name) != name)
        return fail(ErrorKind::Usage, {}, "rules need a name of plain text");
    if (userConfigFolder().empty())
        return fail(ErrorKind::Refused, {}, "there is no home folder to save rules in");
    RulesFile file;
    file.rules = CAIRN_TRY(readSavedRules());
    if (rules) {
        CAIRN_TRY(checkRules(*rules));
        file.rules[name] = withoutConsent(*rules);
        if (!rules->archiveTo.empty() && !isRemote(rules->archiveTo))
            file.rules[name].archiveTo = CAIRN_TRY(ArchiveLocation::parse(rules->archiveTo)).text();
    } else {
        CAIRN_TRY(savedRulesNamed(name));
        file.rules.erase(name);
    }
    CAIRN_TRY(makeFolders(realFileSystem(), userConfigFolder()));
    return writeAtomically(realFileSystem(), rulesFile(), pythonJson(json::Writer()(file)) + '\n');
}

std::string describe(const RetentionRules& rules)
{
    std::vector<std::string> words;
    const auto flag = [&](std::string_view name, bool isSet) {
        if (isSet)
            words.push_back(fmt::format("--{}", name));
    };
    const auto option = [&](std::string_view name, const auto& value, const auto& spell) {
        if (value)
            words.push_back(fmt::format("--{} {}", name, spell(*value)));
    };
    const auto size = [](std::uint64_t bytes) { return replaceAll(formatBytes(bytes), " ", ""); };
    const auto time = [](std::int64_t seconds) { return replaceAll(formatDuration(seconds), " ", ""); };

    option("keep-last", rules.keepLast, std::identity());
    option("keep-best", rules.keepBest, std::identity());
    flag("metric " + rules.metric.name, !rules.metric.name.empty());
    option("mode", rules.metric.direction, enumName<Direction>);
    option("keep-every", rules.keepEvery, std::identity());
    option("keep-every-epochs", rules.keepEveryEpochs, std::identity());
    option("keep-newer-than", rules.keepNewerThan, time);
    option("keep-runs", rules.keepRuns, std::identity());
    option("free", rules.freeBytes, size);
    option("fit", rules.fitBytes, size);
    flag("rolling", rules.rolling);
    flag("leftovers", rules.leftovers);
    flag("damaged", rules.damaged);
    flag("shrink", rules.shrinks);
    option("dtype", rules.dtype, [](DType dtype) { return nameOf(dtype); });
    flag("archive-to " + rules.archiveTo, !rules.archiveTo.empty());
    return join(words, " ");
}

} // namespace cairn
