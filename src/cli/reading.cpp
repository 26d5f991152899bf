// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace cairn::cli {
namespace {

struct PickDocument {
    std::string path;
    std::string why;
    Problems problems;

    CAIRN_FIELDS(path, why, problems)
};

/// The series are added to it as text, one by one.
struct HistoryDocument {
    Axis axis = Axis::Step;
    std::vector<double> resumes;
    std::map<std::string, std::vector<std::string>> sources;
    Problems problems;

    CAIRN_FIELDS(axis, resumes, sources, problems)
};

struct ModelDocument {
    std::size_t checkpointCount = 0;
    double totalSizeMb = 0;
    OptionalText metric;
    std::optional<double> bestPerformance;
    OptionalText bestCheckpointId;
    OptionalText latestCheckpoint;

    CAIRN_FIELDS(checkpointCount, totalSizeMb, metric, bestPerformance, bestCheckpointId, latestCheckpoint)
};

struct StatisticsDocument {
    std::size_t totalModels = 0;
    std::size_t totalCheckpoints = 0;
    double totalSizeMb = 0;
    std::map<std::string, ModelDocument> models;

    CAIRN_FIELDS(totalModels, totalCheckpoints, totalSizeMb, models)
};

std::string formatMegabytes(double megabytes)
{
    return formatBytes(std::max<std::int64_t>(wholeNumber(std::round(megabytes * MiB)).value_or(0), 0));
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
            text.append(start).append(cli::jsonItem(toJson(wholeIfPossible(point.step))) + ", "
                                      + cli::jsonItem(toJson(point.value)) + "]");
    }
    return text + "\n    ]";
}

Result<int> printPick(const Context& context, const Pick& pick)
{
    const std::string path = context.console.spell(pick.path);
    const Problems problems = context.console.report(pick.warnings);
    if (context.flags.json)
        context.console.writeJson(toJson(PickDocument{.path = path, .why = pick.why, .problems = problems}));
    else if (::isatty(STDOUT_FILENO) != 0)
        context.console.line(path);
    else
        context.console.write(path + '\n'); // a script needs the very bytes
    return 0;
}

} // namespace

Result<int> history(const Context& context, const RunRequest& request)
{
    const auto& [client, flags, console, task] = context;
    RunData data = CAIRN_TRY(client.ask(request, task)).data;
    if (!data.hasLog) // the checkpoints themselves are then the record
        data = CAIRN_TRY(client.ask(RunRequest{request.path, Depth::Deep}, task)).data;
    const History& found = data.history;
    const Problems problems = console.report(data.run.problems);
    const std::string axis = enumName(found.axis);
    if (flags.json) {
        std::vector<std::string> series;
        HistoryDocument document{.axis = found.axis, .resumes = found.resumes, .problems = problems};
        for (const auto& [name, points] : found.series) {
            series.push_back(jsonItem(name, points));
            std::vector<std::string>& sources = document.sources[name];
            for (const Path& file : found.sources.contains(name) ? found.sources.at(name) : std::vector<Path>())
                sources.push_back(console.spell(file));
        }
        console.writeJson(toJson(document), "series", "{}", series);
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

Result<int> best(const Context& context, const BestRequest& request)
{
    return printPick(context, CAIRN_TRY(context.client.ask(request, context.task)));
}

Result<int> latest(const Context& context, const LatestRequest& request)
{
    return printPick(context, CAIRN_TRY(context.client.ask(onDevice(request, context.flags), context.task)));
}

Result<int> find(const Context& context, const FindRequest& request)
{
    return printPick(context, CAIRN_TRY(context.client.ask(request, context.task)));
}

Result<int> stats(const Context& context, const StatisticsRequest& request)
{
    const auto models = CAIRN_TRY(context.client.ask(request, context.task));
    StatisticsDocument document{.totalModels = models.size()};
    Table table({"RUN", ">CHECKPOINTS", ">SIZE", "BEST", "METRIC", ">VALUE", "LATEST"});
    for (const auto& [name, m] : models) {
        document.totalCheckpoints += m.checkpoints;
        document.totalSizeMb += m.sizeMb;
        document.models[name] = {.checkpointCount = m.checkpoints,
                                 .totalSizeMb = m.sizeMb,
                                 .metric = unlessEmpty(m.metric),
                                 .bestPerformance = m.bestValue,
                                 .bestCheckpointId = unlessEmpty(m.best),
                                 .latestCheckpoint = unlessEmpty(m.latest)};
        table.add({name, formatCount(m.checkpoints), formatMegabytes(m.sizeMb), m.best, m.metric, shown(m.bestValue),
                   m.latest});
    }
    if (context.flags.json) {
        context.console.writeJson(toJson(document));
    } else {
        context.console.write(table.text());
        context.console.line(fmt::format("{}, {}, {}", countOf(models.size(), "run"),
                                         countOf(document.totalCheckpoints, "checkpoint"),
                                         formatMegabytes(document.totalSizeMb)));
    }
    return 0;
}

} // namespace cairn::cli
