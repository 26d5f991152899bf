// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/console.h"
#include "cli/plans.h"

#include <algorithm>
#include <random>

namespace cairn::cli {
namespace {

struct OutputDocument {
    std::string output;
    Items items;
    Omissible<Items> sources;

    CAIRN_FIELDS(output, items, sources)
};

struct RegistrationDocument {
    OptionalText output;
    double score = 0;
    std::vector<ScoreTerm> terms;
    Items remove;

    CAIRN_FIELDS(output, score, terms, remove)
};

struct PublishedDocument {
    std::string path;
    std::string artifact;
    std::string runId;
    std::vector<std::string> command;

    CAIRN_FIELDS(path, artifact, runId, command)
};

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

Json outputFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    OutputDocument document{.output = plan.items.empty() ? "" : console.spell(plan.items[0].path),
                            .items = documentsOf(console, items)};
    if (!plan.keep.empty())
        document.sources = documentsOf(console, plan.keep);
    return toJson(document);
}

Json registrationFields(const Console& console, const Preview& plan, const std::vector<PlanItem>& items)
{
    const Score& score = plan.detailsAs<RegisterDetails>().score;
    RegistrationDocument document{.score = score.total, .terms = score.terms};
    if (!plan.items.empty())
        document.output = console.spell(plan.items[0].path);
    if (!items.empty())
        document.remove = documentsOf(console, {items.begin() + 1, items.end()});
    return toJson(document);
}

Json publicationFields(const Console& console, const Preview& plan, const std::vector<PlanItem>&)
{
    const auto& [publication, command] = plan.detailsAs<PublishDetails>();
    return toJson(PublishedDocument{.path = console.spell(plan.items[0].path),
                                    .artifact = publication.artifact,
                                    .runId = publication.runId,
                                    .command = command});
}

} // namespace

Result<int> exportWeights(const Context& context, const WeightsArguments<ExportRequest>& arguments)
{
    ExportRequest request = arguments.request;
    request.dtype = CAIRN_TRY(dtypeOf(arguments.dtype));
    if (isRemote(request.checkpoint) && !isRemote(request.folder))
        return exportAndDownload(context, request, outputFields);
    return carryOutOnRecalled(context, request.checkpoint, [&] { return request; }, outputFields);
}

Result<int> average(const Context& context, const WeightsArguments<AverageRequest>& arguments)
{
    AverageRequest request = arguments.request;
    request.dtype = CAIRN_TRY(dtypeOf(arguments.dtype));
    return carryOut(context, request, context.flags.yes, outputFields);
}

Result<int> incremental(const Context& context, const IncrementRequest& request)
{
    return carryOut(context, request, context.flags.yes, transcodeFields);
}

Result<int> standAlone(const Context& context, const StandAloneRequest& request)
{
    return carryOut(context, request, context.flags.yes, transcodeFields);
}

Result<int> registerFile(const Context& context, const RegisterArguments& arguments)
{
    RegisterRequest request = arguments.request;
    request.metrics = CAIRN_TRY(metricsOf(arguments.metrics));
    request.winsChance = arguments.chance && std::random_device()() % 5 == 0;
    return carryOut(context, request, context.flags.yes, registrationFields);
}

Result<int> publish(const Context& context, const PublishRequest& request)
{
    return carryOut(context, request, context.flags.yes, publicationFields);
}

} // namespace cairn::cli
