// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/options.h"

namespace cairn::cli {

void addDeep(CLI::App& app, Depth& target)
{
    const auto store = [&target](std::int64_t count) { target = count > 0 ? Depth::Deep : Depth::Shallow; };
    app.add_flag_function("--deep", store, "Also read the values stored inside checkpoints");
}

void addMetric(CLI::App& app, MetricChoice& target)
{
    addText(app, "--metric", "NAME", target.name, "Rank by this metric");
    addChoice(app, "--mode", target.direction, {{"min", Direction::Min}, {"max", Direction::Max}},
              "Which end of the metric is best");
}

void addPermanent(CLI::App& app, bool& target, const char* help)
{
    app.add_flag("--permanent", target, help);
}

void addOverrides(CLI::App& app, std::set<Why>& target)
{
    const auto store = [&target](const std::vector<std::string>& names) {
        for (const std::string& name : names)
            target.insert(overridableProtections().at(name));
    };
    app.add_option_function<std::vector<std::string>>("--force", store, "The protections to override, joined by commas")
        ->type_name("")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(overridableProtections()));
}

void addScope(CLI::App& app, Scope& scope)
{
    addList(app, "--exclude", "PATH", scope.exclude, "Leave this folder, run or checkpoint alone; may be repeated");
    addText(app, "--owner", "NAME", scope.owner, "Only the runs of this user")->check([](const std::string& name) {
        return name.empty() ? "the name is empty" : ""; // as from a variable that is not set
    });
    addParsed(app, "--idle", "DURATION", scope.idleSeconds, parseDuration,
              "Only the runs that have not changed for so long, such as 30d");
}

void addNarrowing(CLI::App& app, std::optional<DType>& target)
{
    addChoice(app, "--dtype", target,
              {{"bfloat16", DType::BFloat16},
               {"bf16", DType::BFloat16},
               {"float16", DType::Float16},
               {"fp16", DType::Float16},
               {"float32", DType::Float32}},
              "Also round the weights to this type");
}

void addRulesForOnce(CLI::App& app, RetentionRules& rules)
{
    addParsed(app, "--free", "SIZE", rules.freeBytes, parseSize,
              "Remove only what it takes to free that much, such as 200GB");
    addCount(app, "--keep-runs", rules.keepRuns, 1, "Remove the checkpoints of all but the best N finished runs");
}

void addRules(CLI::App& app, RulesArguments& arguments)
{
    RetentionRules& rules = arguments.given;
    addText(app, "--rules", "NAME", arguments.saved, "Start from the rules that are saved under this name");
    addCount(app, "--keep-last", rules.keepLast, 0, "Keep the newest N");
    addCount(app, "--keep-best", rules.keepBest, 0, "Keep the best N");
    addMetric(app, rules.metric);
    addCount(app, "--keep-every", rules.keepEvery, 1, "Keep those whose step is a multiple of N");
    addParsed(app, "--keep-every-epochs", "NUMBER", rules.keepEveryEpochs, parseRatio,
              "Keep one for every so many epochs, such as 5 or 1/4");
    addParsed(app, "--keep-newer-than", "DURATION", rules.keepNewerThan, parseDuration,
              "Keep those written within a time, such as 12h or 7d");
    app.add_flag("--rolling", rules.rolling, "Of the rolling saves, keep only the newest");
    addParsed(app, "--fit", "SIZE", rules.fitBytes, parseSize,
              "Remove only what it takes for the folder and its trash to fit, such as in 1TB");
    app.add_flag("--leftovers", rules.leftovers, "Remove the debris of crashed saves");
    app.add_flag("--damaged", rules.damaged, "Validate every checkpoint, and remove the corrupt ones");
    app.add_flag("--shrink", rules.shrinks, "Strip and pack what no rule keeps, rather than remove it");
    addNarrowing(app, rules.dtype);
    addText(app, "--archive-to", "TARGET", rules.archiveTo,
            "Move what no rule keeps to a folder or to rclone:REMOTE:PATH, rather than remove it")
        ->check([](const std::string& target) { return target.empty() ? "the target is empty" : ""; });
}

void addWeightsOptions(CLI::App& app, std::string& dtype, ModelChoice& model)
{
    addText(app, "--dtype", "NAME", dtype, "Cast floats to float16, bfloat16, float32 or float64");
    addText(app, "--model", "KEY", model.name, "Of several models in a checkpoint, the one under this key");
    app.add_flag("--ema", model.ema, "Take the moving average of the weights");
    app.add_flag("--strip-prefixes", model.stripsPrefixes, "Remove module. and _orig_mod. from names");
}

} // namespace cairn::cli
