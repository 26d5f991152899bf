// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/leaderboard.h"

#include "app/folderclock.h"
#include "app/models/runfilter.h"
#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn::app {
namespace {

struct Entry {
    std::shared_ptr<const RunSummary> run;
    QString name;
    Standing standing;
    Badge health;
};

struct BoardColumn {
    Column heading;
    std::function<Cell(const Entry&)> cell;
};

std::string labelOf(Statistic statistic)
{
    constexpr std::array labels{"best", "last", "min", "max"}; // the settings store these
    return labels.at(std::size_t(statistic));
}

QString describeMetric(const RankingMetric& metric)
{
    return shown(metric.name) + (metric.direction == Direction::Min ? " ↓" : " ↑");
}

Cell nameCell(const Entry& entry)
{
    Cell cell{entry.name, {}, Tone::Plain, shown(entry.run->path.native())};
    if (folderTime() < entry.run->liveUntil)
        cell.badges.append({tr("training"), Tone::Accent});
    else if (entry.run->isUnfinished)
        cell.badges.append({tr("interrupted"), Tone::Muted});
    if (entry.standing.isPromoted)
        cell.badges.append({tr("promoted"), Tone::Good});
    if (entry.standing.isPromoted && !entry.run->promotions.empty())
        cell.toolTip += '\n' + shown(describe(entry.run->promotions.back()));
    return cell;
}

Cell metricCell(const Entry& entry)
{
    return {entry.standing.metric ? describeMetric(*entry.standing.metric) : "–", {}, Tone::Muted};
}

/// The trend is of the run's own metric, which need not be the one that it is ranked by here.
Cell trendCell(const Entry& entry)
{
    const auto& own = entry.run->metric;
    Cell cell;
    if (own && entry.standing.metric && own->name == entry.standing.metric->name) {
        for (const Point point : entry.run->trend)
            cell.sparkline.append({point.step, point.value});
    }
    return cell;
}

Cell lastCell(const Entry& entry)
{
    const auto& metric = entry.standing.metric;
    return numberCell(metric ? statisticOf(*entry.run, metric->name, Statistic::Last) : std::nullopt);
}

Cell healthCell(const Entry& entry)
{
    if (entry.health.tone == Tone::Muted)
        return {entry.health.text, double(Tone::Muted), Tone::Muted};
    return badgeCell(entry.health.text, entry.health.tone);
}

BoardColumn chosenColumn(const std::string& key)
{
    const std::string name = key.substr(key.find(':') + 1);
    for (const Statistic statistic : {Statistic::Best, Statistic::Last, Statistic::Min, Statistic::Max}) {
        if (key == columnKey(statistic, name))
            return {{shown(labelOf(statistic) + ' ' + name), tr("Of the whole curve"), true},
                    [=](const Entry& entry) { return numberCell(statisticOf(*entry.run, name, statistic)); }};
    }
    return {{shown(name), tr("A parameter of the run")}, [name](const Entry& entry) {
                const Scalar* value = parameterOf(*entry.run, name);
                return value ? Cell{shownValue(value), asNumber(*value)} : numberCell({});
            }};
}

bool isEmptyCell(const Cell& cell)
{
    return cell.badges.isEmpty() && cell.sparkline.isEmpty() && (cell.text.isEmpty() || cell.text == "–");
}

/// If all are ranked by one metric, its name heads their scores, and needs no column.
std::vector<BoardColumn> boardColumns(const std::vector<Entry>& entries, const std::vector<std::string>& chosen)
{
    std::set<QString> metrics;
    std::uint64_t largest = 1;
    for (const Entry& entry : entries) {
        if (entry.standing.metric)
            metrics.insert(describeMetric(*entry.standing.metric));
        largest = std::max(largest, entry.run->bytesOnDisk());
    }
    const auto sizeCell = [largest](const Entry& entry) {
        Cell cell = bytesCell(entry.run->bytesOnDisk());
        cell.bar = double(entry.run->bytesOnDisk()) / double(largest);
        return cell;
    };
    std::vector<BoardColumn> columns{{{tr("Run"), tr("Double-click a run to review it")}, nameCell}};
    if (metrics.size() > 1)
        columns.push_back(
            {{tr("Metric"), tr("What the run is ranked by here: the metric that most runs use, if it has that")},
             metricCell});
    columns.push_back({{metrics.size() == 1 ? *metrics.begin() : tr("Best"),
                        tr("The value of its best checkpoint, or of the promoted one"), true},
                       [](const Entry& entry) { return numberCell(entry.standing.score); }});
    columns.push_back({{tr("At"), tr("The step of that checkpoint, or its epoch"), true},
                       [](const Entry& entry) { return numberCell(std::optional<double>(entry.standing.step)); }});
    columns.push_back({{tr("Last"), tr("The last value that was logged"), true}, lastCell});
    std::ranges::transform(chosen, std::back_inserter(columns), chosenColumn);
    columns.push_back({{tr("Trend"), tr("The metric over the whole run")}, trendCell});
    columns.push_back({{tr("Size"), tr("Of everything in the run, and of its trash"), true}, sizeCell});
    columns.push_back({{tr("Health"), tr("Validate a run to have every byte of it checked")}, healthCell});
    if (std::ranges::any_of(entries, [](const Entry& entry) { return !entry.run->isOwn; }))
        columns.push_back({{tr("Owner"), tr("Of the run's folder. Filter by owner=NAME.")},
                           [](const Entry& entry) { return Cell{shown(entry.run->user)}; }});
    columns.push_back(
        {{tr("Written"), tr("How long ago a checkpoint or a log was last written. Filter by written>30d."), true, true},
         [](const Entry& entry) { return ageCell(entry.run->modified); }});
    columns.push_back(
        {{tr("Read"), tr("How long ago a checkpoint was last read, if the disk keeps track. Filter by read>30d."), true,
          true},
         [](const Entry& entry) { return entry.run->accessed > 0 ? ageCell(entry.run->accessed) : numberCell({}); }});
    std::erase_if(columns, [&](const BoardColumn& column) {
        return !entries.empty() && std::ranges::all_of(entries, isEmptyCell, column.cell);
    });
    return columns;
}

void addTotals(const FolderSnapshot& snapshot, Leaderboard& board)
{
    Tone gravest = Tone::Good;
    for (const auto& [path, run] : snapshot.runs) {
        board.checkpoints += run->checkpoints.size();
        board.bytes += run->bytesOnDisk();
        if (run->isOwn) // other people's runs start unticked
            board.savings += run->savings;
        for (const auto& [tone, count] : snapshot.health.at(path))
            board.health[tone] += count;
        if (const Tone tone = describeHealth(snapshot.health.at(path)).tone; tone > gravest)
            std::tie(gravest, board.firstTroubled) = std::pair(tone, path);
    }
}

void addChoices(const RunList& runs, const SweepChoices& choices, Leaderboard& board)
{
    constexpr std::size_t mostUnasked = 12;
    board.parameters = differingParameters(runs);
    for (std::size_t i = 0; i < std::min(board.parameters.size(), mostUnasked); ++i)
        board.columns.push_back(columnKey({}, board.parameters[i]));
    board.columns = choices.columns.value_or(board.columns);
    std::set<std::string_view> others;
    std::set<std::string_view> metrics;
    for (const auto& run : runs) {
        for (const StoredValue& parameter : run->parameters)
            others.insert(parameter.name);
        for (const auto& [name, curve] : run->curves)
            metrics.insert(name);
    }
    for (const std::string& name : board.parameters)
        others.erase(name);
    board.parameters.insert(board.parameters.end(), others.begin(), others.end());
    board.metrics = byRelevance({metrics.begin(), metrics.end()});
}

/// Only scores of one metric can share an axis.
SweepAxes axesOf(const std::vector<Entry>& entries, const Ranking& ranking)
{
    constexpr std::size_t mostAxes = 8;
    std::set<Path> rivals;
    for (const Standing& standing : std::span(ranking.standings).first(ranking.rivals))
        rivals.insert(standing.run);
    SweepAxes axes;
    RunList runs;
    std::vector<std::optional<double>> scores;
    for (const Entry& entry : entries) {
        if (!rivals.contains(entry.run->path) || !std::isfinite(entry.standing.score.value_or(NAN)))
            continue;
        runs.push_back(entry.run);
        scores.push_back(entry.standing.score);
        axes.runs.push_back(entry.run->path);
        axes.labels << entry.name + ": " + numberCell(entry.standing.score).text;
    }
    std::vector<std::string> names = differingParameters(runs);
    if (!std::ranges::all_of(names, namesSeed)) // a seed explains nothing, and tangles the lines
        std::erase_if(names, namesSeed);
    for (const std::string& name : names) {
        if (axes.parameters.size() < mostAxes)
            axes.parameters.push_back(parameterAxis(runs, name));
    }
    if (!runs.empty())
        axes.score = numberAxis(describeMetric(ranking.standings[0].metric.value_or(RankingMetric())), scores);
    return axes;
}

} // namespace

Badge describeHealth(HealthCounts counts)
{
    if (counts[Tone::Bad] > 0)
        return {tr("%1 damaged").arg(counts[Tone::Bad]), Tone::Bad};
    if (counts[Tone::Warning] > 0)
        return {tr("%1 to look at").arg(counts[Tone::Warning]), Tone::Warning};
    if (counts[Tone::Good] == 0)
        return {counts[Tone::Muted] > 0 ? tr("Not checked") : tr("No checkpoints"), Tone::Muted};
    return counts[Tone::Muted] > 0 ? Badge{tr("%1 sound so far").arg(counts[Tone::Good]), Tone::Muted}
                                   : Badge{tr("All sound"), Tone::Good};
}

std::string columnKey(std::optional<Statistic> statistic, const std::string& name)
{
    return (statistic ? labelOf(*statistic) : "parameter") + ':' + name;
}

FolderSnapshot snapshotOf(const Session& session)
{
    FolderSnapshot snapshot{session.folder(), session.runs(), {}, session.sweep().filter(), session.sweep().choices()};
    for (const auto& [path, run] : session.runs())
        snapshot.health.emplace_hint(snapshot.health.end(), path, session.healthOf(*run));
    return snapshot;
}

Ranking rankingOf(Client& client, const FolderSnapshot& snapshot, Task& task)
{
    std::vector<Path> runs;
    for (const auto& [path, run] : snapshot.runs)
        runs.push_back(path);
    return client.ask(LeaderboardRequest{.folder = snapshot.folder, .runs = std::move(runs)}, task).value_or(Ranking());
}

RunList rankedRuns(const FolderSnapshot& snapshot, const Ranking& ranking)
{
    std::map<Path, std::size_t> places;
    for (const Standing& standing : ranking.standings)
        places.emplace(standing.run, places.size());
    const RunFilter filter(snapshot.filter);
    RunList runs;
    for (const auto& [path, run] : snapshot.runs) {
        const Path place = run->shownPath.empty() ? path : run->shownPath;
        const QString name =
            shown(place == snapshot.folder ? nameOf(place) : relativePath(place, snapshot.folder).native());
        if (filter.passes(*run, name, snapshot.health.at(path)))
            runs.push_back(run);
        places.emplace(path, places.size());
    }
    std::ranges::sort(runs, {}, [&](const auto& run) { return places.at(run->path); });
    return runs;
}

Leaderboard makeLeaderboard(const FolderSnapshot& snapshot, const Ranking& ranking)
{
    Leaderboard board{.runs = snapshot.runs.size(), .rivals = ranking.rivals, .whyLeader = ranking.why};
    if (ranking.rivals > 0)
        board.leader = ranking.standings[0];
    board.unknownName = RunFilter(snapshot.filter).unknownName(snapshot.runs);
    addTotals(snapshot, board);
    const RunList runs = rankedRuns(snapshot, ranking);
    addChoices(runs, snapshot.choices, board);

    const std::map<Path, QString> names = shortNamesOf(snapshot.runs);
    std::map<Path, Standing> standings;
    for (const Standing& standing : ranking.standings)
        standings.emplace(standing.run, standing);
    const auto entries = std::make_shared<std::vector<Entry>>();
    for (const auto& run : runs)
        entries->push_back(
            {run, names.at(run->path), standings[run->path], describeHealth(snapshot.health.at(run->path))});
    board.axes = axesOf(*entries, ranking);

    const std::vector<BoardColumn> columns = boardColumns(*entries, board.columns);
    for (const BoardColumn& column : columns) {
        if (column.heading.title == tr("Trend") && board.trendColumn == 0)
            board.trendColumn = int(board.rows.columns.size());
        board.rows.columns << column.heading;
    }
    board.rows.count = entries->size();
    board.rows.cell = [entries, columns](std::size_t row, int column) { return columns[column].cell((*entries)[row]); };
    board.rows.identity = snapshot.folder;
    board.rows.key = [entries](std::size_t row) { return (*entries)[row].run->path.native(); };
    return board;
}

} // namespace cairn::app
