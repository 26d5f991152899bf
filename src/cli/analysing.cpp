// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include "cli/submitting.h"
#include <algorithm>

namespace cairn::cli {
namespace {

using OptionalNumber = std::optional<double>;

struct TensorDocument {
    std::string name;
    std::string dtype;
    Shape shape;
    Omissible<std::uint64_t> nan;
    Omissible<std::uint64_t> inf;
    Omissible<OptionalNumber> min;
    Omissible<OptionalNumber> max;
    Omissible<OptionalNumber> mean;
    Omissible<OptionalNumber> l2;
    Omissible<std::string> sha256;

    CAIRN_FIELDS(name, dtype, shape, nan, inf, min, max, mean, l2, sha256)
};

struct InspectionDocument {
    std::string format;
    std::map<std::string, Scalar> values;
    std::vector<TensorDocument> tensors;
    Problems problems;
    OptionalText base;

    CAIRN_FIELDS(format, values, tensors, problems, base)
};

struct ValidationDocument {
    std::string path;
    Verdict verdict = Verdict::Ok;
    std::vector<FindingDocument> findings;
    bool resumable = false;
    std::string device;
    std::string engine;

    CAIRN_FIELDS(path, verdict, findings, resumable, device, engine)
};

struct ValidationsDocument {
    std::vector<ValidationDocument> results;

    CAIRN_FIELDS(results)
};

struct TensorPairDocument {
    std::string name;
    std::string nameB;
    bool equal = false;
    OptionalNumber maxAbs;
    OptionalNumber l2;
    OptionalNumber relL2;
    OptionalNumber cosine;
    std::string dtypeA;
    std::string dtypeB;
    Shape shapeA;
    Shape shapeB;

    CAIRN_FIELDS(name, nameB, equal, maxAbs, l2, relL2, cosine, dtypeA, dtypeB, shapeA, shapeB)
};

struct ValuePairDocument {
    std::string name;
    Omissible<Scalar> a;
    Omissible<Scalar> b;

    CAIRN_FIELDS(name, a, b)
};

struct ComparisonDocument {
    bool identical = false;
    std::vector<std::string> onlyInA;
    std::vector<std::string> onlyInB;
    std::vector<std::string> mapping;
    std::string device;
    std::vector<TensorPairDocument> tensors;
    std::vector<ValuePairDocument> values;

    CAIRN_FIELDS(identical, onlyInA, onlyInB, mapping, device, tensors, values)
};

struct DevicesDocument {
    OptionalText libtorch;
    std::vector<Device> devices;
    std::string vectors;
    OptionalText advice;

    CAIRN_FIELDS(libtorch, devices, vectors, advice)
};

TensorDocument documentOf(const TensorSummary& tensor)
{
    TensorDocument document{.name = tensor.name, .dtype = tensor.dtype, .shape = tensor.shape};
    if (const auto& statistics = tensor.statistics) {
        document.nan = statistics->nan;
        document.inf = statistics->inf;
        document.min.emplace(statistics->min);
        document.max.emplace(statistics->max);
        document.mean.emplace(statistics->mean);
        document.l2.emplace(statistics->l2);
    }
    if (!tensor.sha256.empty())
        document.sha256 = tensor.sha256;
    return document;
}

ComparisonDocument documentOf(const Comparison& comparison)
{
    ComparisonDocument document{.identical = comparison.identical,
                                .onlyInA = comparison.onlyInA,
                                .onlyInB = comparison.onlyInB,
                                .mapping = comparison.mapping,
                                .device = comparison.device};
    for (const TensorDifference& t : comparison.tensors) {
        const auto measured = [&](double Distance::* member) {
            return t.distance ? OptionalNumber(*t.distance.*member) : std::nullopt;
        };
        document.tensors.push_back({.name = t.name,
                                    .nameB = t.nameInB,
                                    .equal = t.equal,
                                    .maxAbs = measured(&Distance::maxAbs),
                                    .l2 = measured(&Distance::l2),
                                    .relL2 = measured(&Distance::relativeL2),
                                    .cosine = measured(&Distance::cosine),
                                    .dtypeA = t.dtypeA,
                                    .dtypeB = t.dtypeB,
                                    .shapeA = t.shapeA,
                                    .shapeB = t.shapeB});
    }
    for (const ValueDifference& value : comparison.values) {
        ValuePairDocument& pair = document.values.emplace_back(ValuePairDocument{.name = value.name});
        if (value.a)
            pair.a.emplace(*value.a);
        if (value.b)
            pair.b.emplace(*value.b);
    }
    return document;
}

void printInspection(Console& console, const Inspection& inspection)
{
    Table values({"VALUE", ""});
    for (const StoredValue& stored : inspection.values)
        values.add({stored.name, formatScalar(stored.value)});
    Table tensors({"TENSOR", "DTYPE", "SHAPE", ">SIZE", ">MIN", ">MAX", ">MEAN", ">L2", ">NAN", ">INF", "SHA256"});
    for (const TensorSummary& tensor : inspection.tensors) {
        const Statistics s = tensor.statistics.value_or(Statistics());
        tensors.add({tensor.name, tensor.dtype, formatShape(tensor.shape), formatBytes(tensor.bytes), shown(s.min),
                     shown(s.max), shown(s.mean), shown(s.l2), s.nan > 0 ? formatCount(s.nan) : "",
                     s.inf > 0 ? formatCount(s.inf) : "", tensor.sha256});
    }
    console.line(fmt::format("{}  ({}, {})", console.spell(inspection.path), inspection.format,
                             countOf(inspection.tensors.size(), "tensor")));
    if (!inspection.base.empty())
        console.line("  incremental, on top of " + console.spell(inspection.base));
    for (const std::string& text : {values.text("  "), tensors.text("  ")})
        console.write(text.empty() ? text : "\n" + text);
}

void printComparison(Console& console, const Comparison& comparison)
{
    Table tensors({"TENSOR", ">MAX ABS", ">L2", ">REL L2", ">COSINE", ""});
    for (const TensorDifference& t : comparison.tensors) {
        const std::string change = describeChange(t);
        if (t.distance && !t.equal)
            tensors.add({t.name, formatNumber(t.distance->maxAbs), formatNumber(t.distance->l2),
                         formatNumber(t.distance->relativeL2), formatNumber(t.distance->cosine, 6), change});
        else if (!t.equal || !change.empty())
            tensors.add({t.name, "", "", "", "", change.empty() ? "differs" : change});
    }
    for (const std::string& name : comparison.onlyInA)
        tensors.add({name, "", "", "", "", "only in A"});
    for (const std::string& name : comparison.onlyInB)
        tensors.add({name, "", "", "", "", "only in B"});
    Table values({"VALUE", "A", "B"});
    for (const ValueDifference& value : comparison.values)
        values.add({value.name, value.a ? formatScalar(*value.a) : "", value.b ? formatScalar(*value.b) : ""});
    for (const std::string& text : {values.text(), tensors.text()})
        console.write(text.empty() ? text : text + "\n");
    for (const std::string& assumption : comparison.mapping)
        console.line("Note: " + assumption + ".");
    console.line(summarize(comparison));
}

} // namespace

Result<int> inspect(const Context& context, const InspectRequest& request)
{
    const auto& [client, flags, console, task] = context;
    const Inspection inspection = CAIRN_TRY(client.ask(onDevice(request, flags), task));
    const Problems problems = console.report(inspection.problems);
    if (flags.json) {
        InspectionDocument document{
            .format = inspection.format, .values = byName(inspection.values), .problems = problems};
        if (!inspection.base.empty())
            document.base = console.spell(inspection.base);
        for (const TensorSummary& tensor : inspection.tensors)
            document.tensors.push_back(documentOf(tensor));
        console.writeJson(toJson(document));
    } else {
        printInspection(console, inspection);
    }
    const auto onlyLacksAReader = [](const Error& problem) { return problem.kind == ErrorKind::Unsupported; };
    return std::ranges::all_of(inspection.problems, onlyLacksAReader) ? 0 : 1;
}

Result<int> validate(const Context& context, const ValidateRequest& request)
{
    Console& console = context.console;
    const auto print = [&](const Validation& result) -> Result<> {
        if (context.flags.json)
            return {};
        console.line(fmt::format("{:<11}  {}{}", nameOf(result.verdict), console.spell(result.path),
                                 result.resumable ? "  (can resume)" : ""));
        for (const Finding& finding : result.findings)
            console.line(fmt::format("{:<11}    {}", "", finding.message));
        return {};
    };

    std::optional<Submission> submission;
    std::vector<Validation> results;
    if (context.flags.slurm.submits) {
        submission = CAIRN_TRY(submit(context, onDevice(request, context.flags)));
        if (!submission->report)
            return announce(context, *submission, Json::object());
        results = submission->report->validations;
        for (const Validation& result : results)
            CAIRN_TRY(print(result));
    } else {
        results = CAIRN_TRY(context.client.ask(onDevice(request, context.flags), context.task, print));
    }
    const std::optional<Error> shortfall =
        submission && submission->report ? submission->report->outcome.error : std::nullopt;
    if (context.flags.json) {
        ValidationsDocument document;
        for (const Validation& result : results)
            document.results.push_back({.path = console.spell(result.path),
                                        .verdict = result.verdict,
                                        .findings = documentsOf(result.findings),
                                        .resumable = result.resumable,
                                        .device = result.device,
                                        .engine = result.engine});
        Json json = toJson(document);
        if (submission)
            json.update(submission->fields());
        if (shortfall)
            json.update(toJson(FailureDocument{console.documentOf(*shortfall)}));
        console.writeJson(json);
    }
    if (shortfall)
        console.warn(*shortfall);
    return shortfall || std::ranges::count(results, Verdict::Corrupt, &Validation::verdict) > 0 ? 1 : 0;
}

Result<int> compare(const Context& context, const CompareRequest& request)
{
    const Comparison comparison = CAIRN_TRY(context.client.ask(onDevice(request, context.flags), context.task));
    if (context.flags.json)
        context.console.writeJson(toJson(documentOf(comparison)));
    else
        printComparison(context.console, comparison);
    return 0;
}

Result<int> devices(const Context& context, const DevicesRequest& request)
{
    const EngineInfo engine = CAIRN_TRY(context.client.ask(request, context.task));
    if (context.flags.json) {
        context.console.writeJson(toJson(DevicesDocument{.libtorch = unlessEmpty(engine.version),
                                                         .devices = engine.devices,
                                                         .vectors = engine.vectors,
                                                         .advice = unlessEmpty(engine.advice)}));
        return 0;
    }
    Table table({"DEVICE", "", ">FREE"});
    for (const Device& device : engine.devices)
        table.add({device.id, device.description, device.freeBytes ? formatBytes(*device.freeBytes) : ""});
    context.console.write(table.text());
    context.console.line(describe(engine));
    return 0;
}

} // namespace cairn::cli
