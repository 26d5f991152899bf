// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>
#include <random>

namespace cairn::cli {
namespace {

Result<std::optional<DType>> dtypeOf(const std::string& name)
{
    const std::map<std::string, std::string> aliases{
        {"fp16", "float16"}, {"half", "float16"}, {"bf16", "bfloat16"}, {"fp32", "float32"}};
    const std::string& full = aliases.contains(name) ? aliases.at(name) : name;
    if (!full.empty() && !isOneOf(full, {"float16", "bfloat16", "float32", "float64"}))
        return fail(ErrorKind::Usage, {}, "'{}' is not float16, bfloat16, float32 or float64", name);
    return dtypeNamed(full);
}

Result<SuppliedMetrics> metricsOf(const std::vector<std::string>& given)
{
    SuppliedMetrics metrics;
    for (const std::string& text : given) {
        const std::size_t equals = text.find('=');
        const auto value = equals == std::string::npos ? std::nullopt : parseNumber(text.substr(equals + 1));
        if (!value || std::ranges::count(metrics, text.substr(0, equals), &SuppliedMetrics::value_type::first) > 0)
            return fail(ErrorKind::Usage, {}, "'{}' is not NAME=NUMBER with a name of its own", text);
        metrics.emplace_back(text.substr(0, equals), *value);
    }
    return metrics;
}

Json outputFields(const Console& console, const Plan& plan, const std::vector<PlanItem>& items)
{
    Json json{{"output", console.spell(plan.items[0].path)}, {"items", listWithReasons(console, items)}};
    if (!plan.keep.empty())
        json["sources"] = listWithReasons(console, plan.keep);
    return json;
}

Json registrationFields(const Console& console, const Plan& plan, const std::vector<PlanItem>& items)
{
    Json terms = Json::array();
    for (const ScoreTerm& term : plan.score->terms)
        terms.push_back({{"formula", term.formula}, {"points", term.points}});
    return {{"output", plan.items.empty() ? Json() : Json(console.spell(plan.items[0].path))},
            {"score", plan.score->total},
            {"terms", terms},
            {"remove", listWithReasons(console, {items.begin() + (items.empty() ? 0 : 1), items.end()})}};
}

} // namespace

Result<int> exportWeights(const Context& c)
{
    const Arguments& given = c.arguments;
    ExportOptions options = given.exporting;
    options.folder = given.destination;
    options.dtype = CAIRN_TRY(dtypeOf(given.dtype));
    options.model = given.model;
    options.extras.assign(given.extras.begin(), given.extras.end());
    if (!given.format.empty())
        options.format = given.format == "pt" ? TensorFormat::Torch : TensorFormat::Safetensors;
    return carryOut(
        c, given.yes, [&] { return c.workspace.planExport(given.paths[0], options, given.change, c.task); },
        outputFields);
}

Result<int> average(const Context& c)
{
    const Arguments& given = c.arguments;
    AverageOptions options = given.averaging;
    options.file = given.destination;
    options.dtype = CAIRN_TRY(dtypeOf(given.dtype));
    options.model = given.model;
    options.metric = given.rules.metric;
    return carryOut(
        c, given.yes, [&] { return c.workspace.planAverage(given.paths, options, given.change, c.task); },
        outputFields);
}

Result<int> incremental(const Context& c)
{
    const Arguments& given = c.arguments;
    const IncrementOptions options{given.fullEvery.value_or(IncrementOptions().fullEvery), given.force,
                                   given.permanent};
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planIncrements(given.paths, options, given.change, c.task); }, transcodeFields);
}

Result<int> standAlone(const Context& c)
{
    const Arguments& given = c.arguments;
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planStandAlone(given.paths, given.permanent, given.change, c.task); },
        transcodeFields);
}

Result<int> registerFile(const Context& c)
{
    const Arguments& given = c.arguments;
    RegisterOptions options = given.registering;
    options.registry = given.destination;
    options.metrics = CAIRN_TRY(metricsOf(given.metrics));
    options.force = given.force;
    options.permanent = given.permanent;
    options.winsChance = given.chance && std::random_device()() % 5 == 0;
    return carryOut(
        c, given.yes, [&] { return c.workspace.planRegister(given.paths[0], options, given.change, c.task); },
        registrationFields);
}

Result<int> publish(const Context& c)
{
    const Arguments& given = c.arguments;
    return recoverAndCarryOut(
        c, [&] { return c.workspace.planPublish(given.paths[0], given.publishing, given.change, c.task); },
        [](const Console& console, const Plan& plan, const std::vector<PlanItem>&) -> Json {
            return {{"path", console.spell(plan.items[0].path)},
                    {"artifact", plan.publication.artifact},
                    {"run_id", plan.publication.runId},
                    {"command", plan.upload}};
        });
}

} // namespace cairn::cli
