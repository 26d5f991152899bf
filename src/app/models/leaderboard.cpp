// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/leaderboard.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>

namespace cairn::app {
namespace {

struct Entry {
    std::shared_ptr<const RunSummary> run;
    QString name;
    Standing standing;
    Badge health;
    std::vector<const Scalar*> parameters; ///< null where it has none of that name
};

/// Those that most runs have come first. A name or a folder differs without being a setting.
std::vector<std::string> differingParameters(const RunSummaries& runs)
{
    constexpr std::size_t most = 12;
    struct Tally {
        const Scalar* first;
        std::size_t runs = 0;
        bool differs = false;
    };
    std::map<std::string_view, Tally> tallies;
    for (const auto& [path, run] : runs) {
        for (const StoredValue& parameter : run->parameters) {
            Tally& tally = tallies.try_emplace(parameter.name, Tally{&parameter.value}).first->second;
            ++tally.runs;
            tally.differs = tally.differs || *tally.first != parameter.value;
        }
    }
    std::vector<std::string> names;
    for (const auto& [name, tally] : tallies) {
        if (tally.differs && !hasWord(name, {"dir", "path", "id", "project"}) && !isOneOf(name, {"name", "run_name"}))
            names.emplace_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return tallies.at(name).runs; });
    names.resize(std::min(names.size(), most));
    return names;
}

bool passes(const Entry& entry, const QStringList& words)
{
    if (words.isEmpty())
        return true;
    QStringList facts{entry.name, shown(entry.run->layout), entry.health.text,
                      now() < entry.run->liveUntil ? tr("training") : ""};
    for (const StoredValue& parameter : entry.run->parameters)
        facts << shown(parameter.name + "=" + formatScalar(parameter.value));
    const QString all = facts.join('\n');
    return std::ranges::all_of(words, [&](const QString& word) { return all.contains(word, Qt::CaseInsensitive); });
}

Cell parameterCell(const Scalar* value)
{
    if (!value)
        return numberCell({});
    if (const auto* number = std::get_if<double>(value))
        return {shown(formatNumber(*number)), *number};
    const auto* whole = std::get_if<std::int64_t>(value);
    return {shown(formatScalar(*value)), whole ? std::optional<double>(*whole) : std::nullopt};
}

Cell metricCell(const std::optional<RankingMetric>& metric)
{
    if (!metric)
        return {"–", {}, Tone::Muted};
    return {shown(metric->name) + (metric->direction == Direction::Min ? " ↓" : " ↑"), {}, Tone::Muted};
}

/// The trend is of the run's own metric, which need not be the one that it is ranked by here.
const Series& trendOf(const Entry& entry)
{
    static const Series none;
    const auto& own = entry.run->metric;
    const auto& shownMetric = entry.standing.metric;
    return own && shownMetric && own->name == shownMetric->name ? entry.run->trend : none;
}

Cell cellOf(const Entry& entry, int column, std::uint64_t largest)
{
    const RunSummary& run = *entry.run;
    const Series& trend = trendOf(entry);
    Cell cell;
    switch (column) {
    case 0:
        cell = {entry.name, {}, Tone::Plain, shown(run.path.native())};
        if (now() < run.liveUntil)
            cell.badges.append({tr("training"), Tone::Accent});
        else if (run.isUnfinished)
            cell.badges.append({tr("interrupted"), Tone::Muted});
        if (entry.standing.isPromoted)
            cell.badges.append({tr("promoted"), Tone::Good});
        return cell;
    case 1:
        return metricCell(entry.standing.metric);
    case 2:
        return numberCell(entry.standing.score);
    case 3:
        return numberCell(std::optional<double>(entry.standing.step));
    case 4:
        return numberCell(trend.empty() ? std::nullopt : std::optional(trend.back().value));
    case Leaderboard::trendColumn:
        for (const Point point : trend)
            cell.sparkline.append({point.step, point.value});
        return cell;
    case 6:
        cell = bytesCell(run.bytesOnDisk());
        cell.bar = double(run.bytesOnDisk()) / double(std::max<std::uint64_t>(largest, 1));
        return cell;
    case 7:
        return entry.health.tone == Tone::Muted ? Cell{entry.health.text, double(Tone::Muted), Tone::Muted}
                                                : badgeCell(entry.health.text, entry.health.tone);
    case 8:
        return ageCell(run.modified);
    default:
        return parameterCell(entry.parameters[column - Leaderboard::firstParameterColumn]);
    }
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

Leaderboard makeLeaderboard(const Path& folder, const RunSummaries& runs, const Ranking& ranking,
                            const std::map<Path, HealthCounts>& health, const QString& filter)
{
    Leaderboard board{.runs = runs.size(), .rivals = ranking.rivals, .whyLeader = ranking.why};
    if (ranking.rivals > 0)
        board.leader = ranking.standings[0];
    std::map<Path, std::size_t> places;
    for (const Standing& standing : ranking.standings)
        places.emplace(standing.run, places.size());
    const std::vector<std::string> parameters = differingParameters(runs);
    const auto entries = std::make_shared<std::vector<Entry>>();
    std::uint64_t largest = 0;
    Tone gravest = Tone::Good;
    for (const auto& [path, run] : runs) {
        Entry& entry = entries->emplace_back(Entry{
            run,
            shownRun(path == folder ? nameOf(path)
                                    : relativePath(run->shownPath.empty() ? path : run->shownPath, folder).native()),
            places.contains(path) ? ranking.standings[places.at(path)] : Standing{path},
            describeHealth(health.at(path))});
        for (const std::string& name : parameters) {
            const auto found = std::ranges::find(run->parameters, name, &StoredValue::name);
            entry.parameters.push_back(found == run->parameters.end() ? nullptr : &found->value);
        }
        board.checkpoints += run->checkpoints.size();
        board.bytes += run->bytesOnDisk();
        board.savings += run->savings;
        for (const auto& [tone, count] : health.at(path))
            board.health[tone] += count;
        if (entry.health.tone > gravest)
            std::tie(gravest, board.firstTroubled) = std::pair(entry.health.tone, path);
        largest = std::max(largest, run->bytesOnDisk());
    }
    std::ranges::stable_sort(*entries, {}, [&](const Entry& entry) {
        const auto place = places.find(entry.run->path);
        return place == places.end() ? places.size() : place->second;
    });
    const QStringList words = filter.split(' ', Qt::SkipEmptyParts);
    std::erase_if(*entries, [&](const Entry& entry) { return !passes(entry, words); });

    QList<Column> columns{
        {tr("Run"), tr("Double-click a run to review it")},
        {tr("Metric"), tr("What the run is ranked by here: the metric that most runs use, if it has that")},
        {tr("Best"), tr("The value of its best checkpoint, or of the promoted one"), true},
        {tr("At"), tr("The step of that checkpoint, or its epoch"), true},
        {tr("Last"), tr("The last value that was logged"), true},
        {tr("Trend"), tr("The metric over the whole run")},
        {tr("Size"), tr("Of everything in the run, and of its trash"), true},
        {tr("Health"), tr("Validate a run to have every byte of it checked")},
        {tr("Age"), tr("Since a checkpoint or a log was last written"), true, true}};
    for (const std::string& name : parameters)
        columns.append({shown(name), tr("A parameter that differs between the runs")});
    board.rows = {columns, entries->size(),
                  [entries, largest](std::size_t row, int column) { return cellOf((*entries)[row], column, largest); },
                  folder, [entries](std::size_t row) { return (*entries)[row].run->path.native(); }};
    return board;
}

} // namespace cairn::app
