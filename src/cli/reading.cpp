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

std::string formatMegabytes(double megabytes)
{
    return formatBytes(std::max<std::int64_t>(wholeNumber(std::round(megabytes * MiB)).value_or(0), 0));
}

Json toJson(const Run& run, const Path& root)
{
    const auto name = [&](const Path& path) { return path.empty() ? Json() : Json(relativePath(path, root).native()); };
    Json json{{"path", name(run.path)},     {"layout", run.layout},
              {"bytes", run.bytes},         {"trash_bytes", run.trashBytes},
              {"best", name(run.best)},     {"why_best", run.best.empty() ? Json() : Json(run.whyBest)},
              {"latest", name(run.latest)}, {"checkpoints", Json::array()},
              {"leftovers", Json::array()}, {"parameters", cli::toJson(run.parameters)}};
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
             {"findings", cli::toJson(c.findings)}});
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
        Json problems = console.report(run.problems);
        if (arguments.json)
            runs.emplace_back(toJson(run, root))["problems"] = std::move(problems);
    }
    const Json problems = console.report(scanned.problems);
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
    const Json problems = console.report(data.run.problems);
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

} // namespace cairn::cli
