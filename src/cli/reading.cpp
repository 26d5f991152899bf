// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace cairn::cli {
namespace {

constexpr std::size_t metricColumns = 3;
constexpr std::size_t mostParameters = 12;

std::string shown(const std::optional<double>& number)
{
    return number ? formatNumber(*number) : "";
}

std::string formatMegabytes(double megabytes)
{
    return formatBytes(std::max<std::int64_t>(wholeNumber(std::round(megabytes * MiB)).value_or(0), 0));
}

Json toJson(const std::vector<StoredValue>& values)
{
    Json object = Json::object();
    for (const StoredValue& stored : values)
        object[stored.name] = cli::toJson(stored.value);
    return object;
}

Json toJson(const std::vector<Finding>& findings)
{
    Json list = Json::array();
    for (const Finding& finding : findings) {
        list.push_back({{"code", finding.code},
                        {"message", finding.message},
                        {"severity", finding.verdict == Verdict::Ok ? "note" : nameOf(finding.verdict)}});
        if (!finding.tensor.empty())
            list.back()["tensor"] = finding.tensor;
    }
    return list;
}

Json toJson(const Run& run, const Path& root)
{
    const auto name = [&](const Path& path) { return path.empty() ? Json() : Json(relativePath(path, root).native()); };
    Json json{{"path", name(run.path)},     {"layout", run.layout},
              {"bytes", run.bytes},         {"trash_bytes", run.trashBytes},
              {"best", name(run.best)},     {"why_best", run.best.empty() ? Json() : Json(run.whyBest)},
              {"latest", name(run.latest)}, {"checkpoints", Json::array()},
              {"leftovers", Json::array()}, {"parameters", toJson(run.parameters)}};
    for (const Checkpoint& c : run.checkpoints)
        json["checkpoints"].push_back(
            {{"path", name(c.path)},
             {"step", cli::toJson(c.step)},
             {"epoch", c.epoch ? wholeIfPossible(*c.epoch) : Json()},
             {"bytes", c.bytes},
             {"metrics", c.metrics},
             {"kind", nameOf(c.kind)},
             {"compressed", c.compressed},
             {"pinned", c.pinned},
             {"note", c.note.empty() ? Json() : Json(c.note)},
             {"series", c.series},
             {"publication",
              c.publication ? Json{{"artifact", c.publication->artifact}, {"run_id", c.publication->runId}} : Json()},
             {"base", name(c.bases.empty() ? Path() : c.bases[0])},
             {"twin", c.twin() ? Json{{"path", name(c.twin()->path)}, {"bytes", c.twin()->info.size}} : Json()},
             {"findings", toJson(c.findings)}});
    json["promotions"] = Json::array();
    for (const Promotion& p : run.promotions)
        json["promotions"].push_back({{"source", name(run.path / p.source)},
                                      {"destination", name(run.path / p.destination)},
                                      {"time", p.time},
                                      {"user", p.user},
                                      {"note", p.note.empty() ? Json() : Json(p.note)}});
    for (const Leftover& leftover : run.leftovers)
        json["leftovers"].push_back(
            {{"path", name(leftover.path)}, {"bytes", leftover.bytes}, {"reason", leftover.reason}});
    return json;
}

std::string remarksOn(const Checkpoint& checkpoint, const Run& run)
{
    std::vector<std::string> remarks;
    if (checkpoint.path == run.best)
        remarks.push_back("best: " + run.whyBest);
    if (checkpoint.path == run.latest)
        remarks.emplace_back("latest");
    if (checkpoint.pinned)
        remarks.emplace_back("pinned");
    if (!checkpoint.note.empty())
        remarks.push_back("note: " + checkpoint.note);
    if (const auto& published = checkpoint.publication)
        remarks.push_back(fmt::format("in W&B as {}, run {}", published->artifact, published->runId));
    if (!checkpoint.source.empty())
        remarks.push_back("copy of " + nameOf(checkpoint.source));
    if (!checkpoint.bases.empty())
        remarks.push_back("on top of " + nameOf(checkpoint.bases[0]));
    if (const TreeEntry* twin = checkpoint.twin())
        remarks.push_back(fmt::format("{} plain and {} as {}", formatBytes(checkpoint.files[0].info.size),
                                      formatBytes(twin->info.size), nameOf(twin->path)));
    if (!checkpoint.findings.empty())
        remarks.push_back(gravestMessage(checkpoint.findings));
    return join(remarks, "; ");
}

void printRun(Console& console, const Run& run)
{
    console.line(fmt::format("{}  ({}, {}, {})", console.spell(run.path), run.layout,
                             countOf(run.checkpoints.size(), "checkpoint"), formatBytes(run.bytes)));
    std::vector<std::string> parameters;
    for (const StoredValue& parameter : run.parameters)
        parameters.push_back(parameter.name + "=" + formatScalar(parameter.value));
    if (!parameters.empty() && parameters.size() <= mostParameters) // a whole configuration would bury the table
        console.line("  " + join(parameters, ", "));
    std::vector<std::string> metrics = run.metricNames();
    metrics.resize(std::min(metrics.size(), metricColumns));
    std::vector<std::string> headings{"CHECKPOINT", ">STEP", ">EPOCH", ">SIZE"};
    for (const std::string& metric : metrics)
        headings.push_back(">" + metric);
    headings.emplace_back();
    Table table(headings);
    for (const Checkpoint& c : run.checkpoints) {
        std::vector<std::string> cells{relativePath(c.path, run.path), run.axis == Axis::Step ? shown(c.step) : "",
                                       shown(c.epoch), formatBytes(c.bytes)};
        for (const std::string& metric : metrics)
            cells.push_back(shown(c.metric(metric)));
        cells.push_back(remarksOn(c, run));
        table.add(std::move(cells));
    }
    console.write(table.text("  "));
    for (const Leftover& leftover : run.leftovers)
        console.line(fmt::format("  leftover: {} ({}), {}", relativePath(leftover.path, run.path).native(),
                                 formatBytes(leftover.bytes), leftover.reason));
    for (const Promotion& promotion : run.promotions)
        console.line("  " + describe(promotion));
    console.line("");
}

/// Sends problems to standard error, and returns them for the JSON.
Json report(Console& console, const std::vector<Error>& problems)
{
    Json list = Json::array();
    for (const Error& problem : problems) {
        console.warn(problem);
        list.push_back(console.toJson(problem));
    }
    return list;
}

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

Result<int> printPick(const Context& context, const Pick& pick)
{
    const std::string path = context.console.spell(pick.path);
    if (context.arguments.json)
        context.console.writeJson({{"path", path}, {"why", pick.why}});
    else if (::isatty(STDOUT_FILENO) != 0)
        context.console.line(path);
    else
        context.console.write(path + '\n'); // a script needs the very bytes
    return 0;
}

} // namespace

Result<int> scan(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    const ScanResult scanned =
        CAIRN_TRY(workspace.scan(arguments.paths[0], arguments.deep ? Depth::Deep : Depth::Shallow, task));
    const Path root = CAIRN_TRY(workspace.realPath(arguments.paths[0]));
    Json runs = Json::array();
    std::uint64_t bytes = 0;
    for (const Run& run : scanned.runs) {
        bytes += run.bytes;
        if (!arguments.json)
            printRun(console, run);
        Json problems = report(console, run.problems);
        if (arguments.json)
            runs.emplace_back(toJson(run, root))["problems"] = std::move(problems);
    }
    const Json problems = report(console, scanned.problems);
    if (arguments.json)
        console.writeJson({{"runs", std::move(runs)}, {"problems", problems}});
    else
        console.line(fmt::format("{}, {}", countOf(scanned.runs.size(), "run"), formatBytes(bytes)));
    return 0;
}

Result<int> history(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    RunData data = CAIRN_TRY(workspace.run(arguments.paths[0], Depth::Shallow, task));
    if (!data.hasLog) // the checkpoints themselves are then the record
        data = CAIRN_TRY(workspace.run(arguments.paths[0], Depth::Deep, task));
    const History& found = data.history;
    const Json problems = report(console, data.run.problems);
    const std::string axis = found.axis == Axis::Step ? "step" : "epoch";
    if (arguments.json) {
        Json series = Json::object();
        for (const auto& [name, points] : found.series) {
            Json& list = series[name] = Json::array();
            for (const Point point : points)
                list.push_back({wholeIfPossible(point.step), point.value});
        }
        console.writeJson(
            {{"series", std::move(series)}, {"axis", axis}, {"resumes", found.resumes}, {"problems", problems}});
        return 0;
    }
    Table table({"METRIC", ">POINTS", ">FIRST", ">LAST", ">BEST",
                 ">AT " + std::string(found.axis == Axis::Step ? "STEP" : "EPOCH")});
    for (const auto& [name, points] : found.series) {
        std::vector<std::string> cells{name, formatCount(points.size()), formatNumber(points.front().value),
                                       formatNumber(points.back().value)};
        if (const auto direction = guessDirection(name)) {
            const Point top =
                std::ranges::min(points, [&](double a, double b) { return isBetter(a, b, *direction); }, &Point::value);
            cells.insert(cells.end(), {formatNumber(top.value), formatNumber(top.step)});
        }
        table.add(std::move(cells));
    }
    console.write(found.series.empty() ? "No metrics were found.\n" : table.text());
    for (const double step : found.resumes)
        console.line(fmt::format("Resumed at {} {}.", axis, formatNumber(step)));
    return 0;
}

Result<int> inspect(const Context& context)
{
    const auto& [workspace, arguments, console, task] = context;
    InspectOptions options = arguments.inspect;
    options.device = arguments.change.device;
    const Inspection inspection = CAIRN_TRY(workspace.inspect(arguments.paths[0], options, task));
    const Json problems = report(console, inspection.problems);
    if (arguments.json) {
        Json json{{"format", inspection.format},
                  {"values", toJson(inspection.values)},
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
                            {"findings", toJson(result.findings)},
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

Result<int> best(const Context& context)
{
    return printPick(context, CAIRN_TRY(context.workspace.best(context.arguments.paths[0],
                                                               context.arguments.rules.metric, context.task)));
}

Result<int> latest(const Context& context)
{
    const Arguments& arguments = context.arguments;
    return printPick(context, CAIRN_TRY(context.workspace.latest(arguments.paths[0], arguments.valid,
                                                                 arguments.change.device, context.task)));
}

Result<int> find(const Context& context)
{
    return printPick(
        context, CAIRN_TRY(context.workspace.atStep(context.arguments.paths[0], context.arguments.step, context.task)));
}

Result<int> stats(const Context& context)
{
    const auto models = CAIRN_TRY(context.workspace.statistics(context.arguments.paths[0], context.task));
    const auto orNull = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    Json list = Json::object();
    Table table({"RUN", ">CHECKPOINTS", ">SIZE", "BEST", "METRIC", ">VALUE", "LATEST"});
    ModelStatistics total;
    for (const auto& [name, m] : models) {
        total.checkpoints += m.checkpoints;
        total.sizeMb += m.sizeMb;
        list[name] = {{"checkpoint_count", m.checkpoints},    {"total_size_mb", m.sizeMb},
                      {"metric", orNull(m.metric)},           {"best_performance", cli::toJson(m.bestValue)},
                      {"best_checkpoint_id", orNull(m.best)}, {"latest_checkpoint", orNull(m.latest)}};
        table.add({name, formatCount(m.checkpoints), formatMegabytes(m.sizeMb), m.best, m.metric, shown(m.bestValue),
                   m.latest});
    }
    if (context.arguments.json) {
        context.console.writeJson({{"total_models", models.size()},
                                   {"total_checkpoints", total.checkpoints},
                                   {"total_size_mb", total.sizeMb},
                                   {"models", list}});
    } else {
        context.console.write(table.text());
        context.console.line(fmt::format("{}, {}, {}", countOf(models.size(), "run"),
                                         countOf(total.checkpoints, "checkpoint"), formatMegabytes(total.sizeMb)));
    }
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
