// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/savedrules.h"
#include "api/values/location.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

namespace cairn::cli {
namespace {

struct RulesDocument {
    SavedRules rules;

    CAIRN_FIELDS(rules)
};

Result<int> printRules(const Context& context, const SavedRules& saved)
{
    Table table({"NAME", "RULES"});
    for (const auto& [name, rules] : saved)
        table.add({name, describe(rules)});
    if (context.flags.json)
        context.console.writeJson(toJson(RulesDocument{saved}));
    else
        context.console.write(saved.empty() ? "No rules are saved.\n" : table.text());
    return 0;
}

/// Whatever the command line sets takes the place of the saved value.
Result<RetentionRules> layered(RetentionRules saved, const RetentionRules& given)
{
    if (given.hasBudget())
        saved.freeBytes = saved.fitBytes = std::nullopt;
    if (given.shrinks)
        saved.archiveTo.clear();
    if (!given.archiveTo.empty()) {
        saved.shrinks = false;
        saved.dtype.reset();
    }
    const json::Writer write;
    Json merged = write(saved);
    const Json unset = write(RetentionRules());
    const Json set = write(given);
    for (const auto& [key, value] : set.items()) {
        if (value != unset[key])
            merged[key] = value;
    }
    return json::Reader(json::Reader::UnknownKeys::Refused).read<RetentionRules>(merged);
}

} // namespace

Result<RetentionRules> rulesFrom(const RulesArguments& arguments, const CommonFlags& flags)
{
    RetentionRules rules = arguments.given;
    if (!arguments.saved.empty())
        rules = CAIRN_TRY(layered(CAIRN_TRY(savedRulesNamed(arguments.saved)), rules));
    if (!rules.archiveTo.empty() && flags.origin().empty())
        rules.archiveTo = CAIRN_TRY(ArchiveLocation::parse(rules.archiveTo)).text();
    return rules;
}

Result<int> listRules(const Context& context, const NoArguments&)
{
    return printRules(context, CAIRN_TRY(readSavedRules()));
}

Result<int> storeRules(const Context& context, const SavedRulesArguments& arguments)
{
    CAIRN_TRY(saveRules(arguments.name, CAIRN_TRY(rulesFrom(arguments.rules, context.flags))));
    return listRules(context, {});
}

Result<int> forgetRules(const Context& context, const SavedRulesArguments& arguments)
{
    CAIRN_TRY(saveRules(arguments.name, std::nullopt));
    return listRules(context, {});
}

} // namespace cairn::cli
