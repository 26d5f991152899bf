// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <mutex>

namespace cairn::cli {
namespace {

constexpr std::size_t metricColumns = 3;
constexpr std::size_t mostParameters = 12;

std::string formatMegabytes(double megabytes)
{
    return formatBytes(std::max<std::int64_t>(wholeNumber(std::round(megabytes * MiB)).value_or(0), 0));
}

Json toJson(const Run& run, const Path& root, const Console& console)
{
    const auto name = [&](const Path& path) {
        return path.empty() ? Json() : Json(relativePath(run.shownAs(path), root).native());
    };
    Json json{{"path", name(run.path)},     {"layout", run.layout},
              {"bytes", run.bytes},         {"trash_bytes", run.trashBytes},
              {"best", name(run.best)},     {"why_best", run.best.empty() ? Json() : Json(run.whyBest)},
              {"latest", name(run.latest)}, {"checkpoints", Json::array()},
              {"leftovers", Json::array()}, {"parameters", cli::toJson(run.parameters)}};
    for (const Checkpoint& c : run.checkpoints) {
        Json& item = json["checkpoints"].emplace_back(); // member by member, since a list of pairs is slow to convert
        item["path"] = name(c.path);
        item["step"] = cli::toJson(c.step);
        item["epoch"] = c.epoch ? wholeIfPossible(*c.epoch) : Json();
        item["bytes"] = c.bytes;
        item["metrics"] = c.metrics;
        item["kind"] = nameOf(c.kind);
        item["compressed"] = c.compressed;
        item["pinned"] = c.pinned;
        item["note"] = c.note.empty() ? Json() : Json(c.note);
        item["series"] = c.series;
        item["publication"] =
            c.publication ? Json{{"artifact", c.publication->artifact}, {"run_id", c.publication->runId}} : Json();
        item["base"] = name(c.bases.empty() ? Path() : c.bases[0]);
        item["twin"] = c.twin() ? Json{{"path", name(c.twin()->path)}, {"bytes", c.twin()->info.size}} : Json();
        item["findings"] = cli::toJson(c.findings);
        Json& parts = item["parts"];
        parts.push_back(item["path"]);
        for (const Path& companion : c.companions)
            parts.push_back(name(companion));
    }
    json["series"] = Json::array();
    for (const auto& [series, evidence] : run.evidence)
        json["series"].push_back(cli::toJson(series, evidence));
    json["real_path"] = run.path.native();
    json["links"] = Json::array();
    for (const Mount& mount : run.mounts)
        json["links"].push_back({{"path", name(mount.link)}, {"target", mount.target.native()}});
    json["orphans"] = Json::array();
    for (const Orphan& orphan : run.orphans)
        json["orphans"].push_back({{"path", name(run.knownAs(orphan.pack))},
                                   {"checkpoint", name(orphan.reference)},
                                   {"bytes", orphan.bytes}});
    json["on_hold"] = !run.holds.empty();
    json["problems"] = Json::array();
    for (const Error& problem : run.problems)
        json["problems"].push_back(console.toJson(problem));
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
    if (!checkpoint.linkTarget.empty())
        remarks.push_back("a link to " + checkpoint.linkTarget.native());
    if (!checkpoint.source.empty())
        remarks.push_back("copy of " + nameOf(checkpoint.source));
    if (!checkpoint.bases.empty())
        remarks.push_back("on top of " + nameOf(checkpoint.bases[0]));
    if (const TreeEntry* twin = checkpoint.twin())
        remarks.push_back(fmt::format("{} plain and {} as {}", formatBytes(checkpoint.files[0].info.size),
                                      formatBytes(twin->info.size), nameOf(twin->path)));
    if (const std::size_t others = checkpoint.companions.size() - (checkpoint.twin() ? 1 : 0); others > 0)
        remarks.push_back(
            "with "
            + (others == 1 && !checkpoint.twin() ? nameOf(checkpoint.companions[0]) : countOf(others, "more part")));
    if (!checkpoint.findings.empty())
        remarks.push_back(gravestMessage(checkpoint.findings));
    return join(remarks, "; ");
}

std::string textOf(const Run& run, const Console& console)
{
    std::string text;
    const auto line = [&](std::string_view words) { text += printable(words) + '\n'; };
    line(fmt::format("{}  ({}, {}, {})", console.spell(run.shownAs(run.path)), run.layout,
                     countOf(run.checkpoints.size(), "checkpoint"), formatBytes(run.bytes)));
    if (!run.via.path.empty())
        line("  it is really in " + run.path.native());
    for (const Mount& mount : run.mounts)
        line(fmt::format("  {} is really in {}", relativePath(mount.link, run.path).native(), mount.target.native()));
    std::vector<std::string> parameters;
    for (const StoredValue& parameter : run.parameters)
        parameters.push_back(parameter.name + "=" + formatScalar(parameter.value));
    if (!parameters.empty() && parameters.size() <= mostParameters) // a whole configuration would bury the table
        line("  " + join(parameters, ", "));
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
    text += table.text("  ");
    std::map<std::string_view, std::size_t> sizes;
    for (const Checkpoint& c : run.checkpoints)
        ++sizes[c.series];
    for (const auto& [series, evidence] : run.evidence) {
        if (sizes[series] > 1 || evidence.isChosen)
            line("  " + describe(series, evidence));
    }
    for (const Leftover& leftover : run.leftovers)
        line(fmt::format("  leftover: {} ({}), {}", relativePath(leftover.path, run.path).native(),
                         formatBytes(leftover.bytes), leftover.reason));
    for (const Orphan& orphan : run.orphans)
        line(fmt::format("  orphan: {} ({}), {}", relativePath(run.knownAs(orphan.pack), run.path).native(),
                         formatBytes(orphan.bytes), describe(run, orphan)));
    for (const Promotion& promotion : run.promotions)
        line("  " + describe(promotion));
    return text + '\n';
}

/// A member of the JSON, with a line for each point.
std::string jsonItem(const std::string& name, const Series& points)
{
    std::string text = cli::jsonItem(name) + ": [";
    std::array<char, 96> line{};
    for (const Point& point : points) {
        const std::string_view start = &point == points.data() ? "\n      [" : ",\n      [";
        if (const auto step = wholeNumber(point.step); step && std::isfinite(point.value) && !wholeNumber(point.value))
            text.append(start).append(line.data(),
                                      fmt::format_to(line.data(), FMT_COMPILE("{}, {}]"), *step, point.value));
        else
            text.append(start).append(cli::jsonItem(wholeIfPossible(point.step)) + ", " + cli::jsonItem(point.value)
                                      + "]");
    }
    return text + "\n    ]";
}

Result<int> printPick(const Context& context, const Pick& pick)
{
    const std::string path = context.console.spell(pick.path);
    const Json problems = context.console.report(pick.warnings);
    if (context.arguments.json)
        context.console.writeJson({{"path", path}, {"why", pick.why}, {"problems", problems}});
    else if (::isatty(STDOUT_FILENO) != 0)
        context.console.line(path);
    else
        context.console.write(path + '\n'); // a script needs the very bytes
    return 0;
}

/// `find` gives each run to the receiver that it is called with.
Result<int> printRuns(const Context& context, const Path& root,
                      const std::function<Result<ScanResult>(Depth, const RunReceiver&)>& find)
{
    const auto& [workspace, arguments, console, task] = context;
    // Each run is put into words by the thread that read it, and only those are kept.
    struct Report {
        std::string path;
        std::uint64_t bytes;
        std::vector<Error> problems;
        std::string text;
    };
    std::vector<Report> reports;
    std::mutex mutex;
    const auto receive = [&](const Run& run) {
        std::string text =
            context.arguments.json ? cli::jsonItem(toJson(run, root, context.console)) : textOf(run, context.console);
        const std::scoped_lock lock(mutex);
        reports.push_back({run.shownAs(run.path), run.bytes, run.problems, std::move(text)});
    };
    const ScanResult scanned = CAIRN_TRY(find(arguments.deep ? Depth::Deep : Depth::Shallow, receive));
    std::ranges::sort(reports, naturalLess, &Report::path);

    std::vector<std::string> items;
    std::uint64_t bytes = 0;
    for (Report& report : reports) {
        bytes += report.bytes;
        if (arguments.json)
            items.push_back(std::move(report.text));
        else
            console.write(report.text);
        console.report(report.problems);
    }
    const Json problems = console.report(scanned.problems);
    if (arguments.json)
        console.writeJson({{"problems", problems}}, "runs", "[]", items);
    else
        console.line(fmt::format("{}, {}", countOf(reports.size(), "run"), formatBytes(bytes)));
    return 0;
}

} // namespace

Result<int> scan(const Context& context)
{
    const Path root = CAIRN_TRY(context.workspace.realPath(context.arguments.paths[0]));
    return printRuns(context, root, [&](Depth depth, const RunReceiver& receive) {
        return context.workspace.scan(root, depth, context.task, receive);
    });
}

Result<int> checkLayout(const Context& context)
{
    const Path root = CAIRN_TRY(context.workspace.realPath(context.arguments.paths[1]));
    return printRuns(context, root, [&](Depth depth, const RunReceiver& receive) -> Result<ScanResult> {
        ScanResult result =
            CAIRN_TRY(context.workspace.tryLayouts(context.arguments.paths[0], root, depth, context.task));
        std::ranges::for_each(result.runs, receive);
        return result;
    });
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
        std::vector<std::string> series;
        Json sources = Json::object();
        for (const auto& [name, points] : found.series) {
            series.push_back(jsonItem(name, points));
            sources[name] = Json::array();
            for (const Path& file : found.sources.contains(name) ? found.sources.at(name) : std::vector<Path>())
                sources[name].push_back(console.spell(file));
        }
        console.writeJson({{"axis", axis}, {"resumes", found.resumes}, {"sources", sources}, {"problems", problems}},
                          "series", "{}", series);
        return 0;
    }
    Table table({"METRIC", ">POINTS", ">FIRST", ">LAST", ">BEST",
                 ">AT " + std::string(found.axis == Axis::Step ? "STEP" : "EPOCH"), "FROM"});
    for (const auto& [name, points] : found.series) {
        std::vector<std::string> cells{name, formatCount(points.size()), formatNumber(points.front().value),
                                       formatNumber(points.back().value)};
        if (const auto direction = guessDirection(name)) {
            const Point top =
                std::ranges::min(points, [&](double a, double b) { return isBetter(a, b, *direction); }, &Point::value);
            cells.insert(cells.end(), {formatNumber(top.value), formatNumber(top.step)});
        }
        cells.resize(6);
        cells.push_back(describeSource(data, name));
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
