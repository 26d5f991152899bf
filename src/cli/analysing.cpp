// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <algorithm>

namespace cairn::cli {
namespace {

Json toJson(const TensorSummary& tensor)
{
    Json json{{"name", tensor.name}, {"dtype", tensor.dtype}, {"shape", tensor.shape}};
    if (const auto& s = tensor.statistics)
        json.update({{"nan", s->nan},
                     {"inf", s->inf},
                     {"min", cli::toJson(s->min)},
                     {"max", cli::toJson(s->max)},
                     {"mean", cli::toJson(s->mean)},
                     {"l2", cli::toJson(s->l2)}});
    if (!tensor.sha256.empty())
        json["sha256"] = tensor.sha256;
    return json;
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

Json toJson(const Comparison& comparison)
{
    Json json{{"identical", comparison.identical},
              {"only_in_a", comparison.onlyInA},
              {"only_in_b", comparison.onlyInB},
              {"mapping", comparison.mapping},
              {"device", comparison.device},
              {"tensors", Json::array()},
              {"values", Json::array()}};
    for (const TensorDifference& t : comparison.tensors) {
        const auto field = [&](double Distance::* member) { return t.distance ? Json(*t.distance.*member) : Json(); };
        json["tensors"].push_back({{"name", t.name},
                                   {"name_b", t.nameInB},
                                   {"equal", t.equal},
                                   {"max_abs", field(&Distance::maxAbs)},
                                   {"l2", field(&Distance::l2)},
                                   {"rel_l2", field(&Distance::relativeL2)},
                                   {"cosine", field(&Distance::cosine)},
                                   {"dtype_a", t.dtypeA},
                                   {"dtype_b", t.dtypeB},
                                   {"shape_a", t.shapeA},
                                   {"shape_b", t.shapeB}});
    }
    for (const ValueDifference& value : comparison.values) {
        Json& entry = json["values"].emplace_back(Json{{"name", value.name}});
        if (value.a)
            entry["a"] = cli::toJson(*value.a);
        if (value.b)
            entry["b"] = cli::toJson(*value.b);
    }
    return json;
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

Result<int> inspect(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    InspectOptions options = arguments.inspect;
    options.device = arguments.change.device;
    const Inspection inspection = CAIRN_TRY(workspace.inspect(arguments.paths[0], options, task));
    const Json problems = console.report(inspection.problems);
    if (arguments.json) {
        Json json{{"format", inspection.format},
                  {"values", cli::toJson(inspection.values)},
                  {"tensors", Json::array()},
                  {"problems", problems},
                  {"base", inspection.base.empty() ? Json() : Json(console.spell(inspection.base))}};
        for (const TensorSummary& tensor : inspection.tensors)
            json["tensors"].push_back(toJson(tensor));
        console.writeJson(std::move(json));
    } else {
        printInspection(console, inspection);
    }
    return std::ranges::all_of(inspection.problems,
                               [](const Error& problem) { return problem.kind == ErrorKind::Unsupported; })
               ? 0
               : 1;
}

Result<int> validate(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    const auto print = [&context](const Validation& result) {
        context.console.line(fmt::format("{:<11}  {}{}", nameOf(result.verdict), context.console.spell(result.path),
                                         result.resumable ? "  (can resume)" : ""));
        for (const Finding& finding : result.findings)
            context.console.line(fmt::format("{:<11}    {}", "", finding.message));
    };
    const auto results =
        CAIRN_TRY(workspace.validate(arguments.paths, {arguments.change.device, arguments.requiredKeys}, task,
                                     arguments.json ? std::function<void(const Validation&)>() : print));
    if (arguments.json) {
        Json list = Json::array();
        for (const Validation& result : results)
            list.push_back({{"path", console.spell(result.path)},
                            {"verdict", nameOf(result.verdict)},
                            {"findings", cli::toJson(result.findings)},
                            {"resumable", result.resumable},
                            {"device", result.device}});
        console.writeJson({{"results", std::move(list)}});
    }
    return std::ranges::count(results, Verdict::Corrupt, &Validation::verdict) > 0 ? 1 : 0;
}

Result<int> compare(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    const Comparison comparison =
        CAIRN_TRY(workspace.compare(arguments.paths[0], arguments.paths[1], arguments.change.device, task));
    if (arguments.json)
        console.writeJson(toJson(comparison));
    else
        printComparison(console, comparison);
    return 0;
}

Result<int> devices(const Context& context)
{
    const EngineInfo engine = CAIRN_TRY(Workspace::engine());
    Json list = Json::array();
    Table table({"DEVICE", "LibTorch " + engine.version});
    for (const Device& device : engine.devices) {
        list.push_back({{"id", device.id}, {"description", device.description}});
        table.add({device.id, device.description});
    }
    if (context.arguments.json)
        context.console.writeJson({{"libtorch", engine.version}, {"devices", list}});
    else
        context.console.write(table.text());
    return 0;
}

} // namespace cairn::cli
