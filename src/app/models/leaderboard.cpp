// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/leaderboard.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

struct Entry {
    std::shared_ptr<const RunSummary> run;
    QString name;
    const Checkpoint* top = nullptr;
    Badge health;
    std::vector<const Scalar*> parameters; ///< null where it has none of that name
    std::string measure;

    double score() const { return top ? *top->metric(run->metric->name) : NAN; }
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

Cell cellOf(const Entry& entry, int column, std::uint64_t largest)
{
    const RunSummary& run = *entry.run;
    Cell cell;
    switch (column) {
    case 0:
        cell = {entry.name, {}, Tone::Plain, shown(run.path.native())};
        if (now() < run.liveUntil)
            cell.badges.append({tr("training"), Tone::Accent});
        else if (run.isUnfinished)
            cell.badges.append({tr("interrupted"), Tone::Muted});
        return cell;
    case 1:
        return {run.metric ? shown(run.metric->name) + (run.metric->direction == Direction::Min ? " ↓" : " ↑") : "–",
                {},
                Tone::Muted};
    case 2:
        return numberCell(entry.top ? std::optional(entry.score()) : std::nullopt);
    case 3:
        return numberCell(entry.top ? std::optional<double>(entry.top->step) : std::nullopt);
    case 4:
        return numberCell(run.trend.empty() ? std::nullopt : std::optional(run.trend.back().value));
    case Leaderboard::trendColumn:
        for (const Point point : run.trend)
            cell.sparkline.append({point.step, point.value});
        return cell;
    case 6:
        cell = bytesCell(run.bytes);
        cell.bar = double(run.bytes) / double(std::max<std::uint64_t>(largest, 1));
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

/// Runs are comparable only within one metric, so the commonest metric's come first. `val_loss` and `eval/loss` are
/// one.
void rank(std::vector<Entry>& entries, Leaderboard& board)
{
    const auto metricOf = [](const Entry& e) {
        return std::pair(e.measure, e.top ? e.run->metric->direction : Direction::Min);
    };
    for (Entry& entry : entries) {
        if (const std::string name = entry.top ? entry.run->metric->name : ""; entry.top)
            entry.measure = (isValidationMetric(name) ? "validation " : "") + groupMetrics({name}, name).at(0).name;
    }
    std::map<std::pair<std::string, Direction>, std::ptrdiff_t> votes;
    for (const Entry& entry : entries)
        votes[metricOf(entry)] += entry.top ? 1 : 0;
    std::ranges::stable_sort(entries, {}, [&](const Entry& e) {
        const auto metric = metricOf(e);
        return std::tuple(-votes[metric], metric, e.top ? e.score() * (metric.second == Direction::Min ? 1 : -1) : 0);
    });
    if (!entries.empty() && entries[0].top) {
        board.leader = entries[0].run;
        board.rivals = votes[metricOf(entries[0])];
    }
}

} // namespace

const Checkpoint* topOf(const Run& run)
{
    for (const Checkpoint* checkpoint : run.metric ? rankBy(run, *run.metric) : std::vector<const Checkpoint*>()) {
        if (verdictOf(checkpoint->findings) != Verdict::Corrupt)
            return checkpoint;
    }
    return nullptr;
}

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

Leaderboard makeLeaderboard(const Path& folder, const RunSummaries& runs, const std::map<Path, HealthCounts>& health,
                            const QString& filter)
{
    Leaderboard board{.runs = runs.size()};
    const std::vector<std::string> parameters = differingParameters(runs);
    const auto entries = std::make_shared<std::vector<Entry>>();
    std::uint64_t largest = 0;
    Tone gravest = Tone::Good;
    for (const auto& [path, run] : runs) {
        Entry& entry = entries->emplace_back(Entry{
            run,
            shownRun(path == folder ? nameOf(path)
                                    : relativePath(run->shownPath.empty() ? path : run->shownPath, folder).native()),
            topOf(*run), describeHealth(health.at(path))});
        for (const std::string& name : parameters) {
            const auto found = std::ranges::find(run->parameters, name, &StoredValue::name);
            entry.parameters.push_back(found == run->parameters.end() ? nullptr : &found->value);
        }
        board.checkpoints += run->checkpoints.size();
        board.bytes += run->bytes;
        board.savings += run->savings;
        for (const auto& [tone, count] : health.at(path))
            board.health[tone] += count;
        if (entry.health.tone > gravest)
            std::tie(gravest, board.firstTroubled) = std::pair(entry.health.tone, path);
        largest = std::max(largest, run->bytes);
    }
    rank(*entries, board);
    const QStringList words = filter.split(' ', Qt::SkipEmptyParts);
    std::erase_if(*entries, [&](const Entry& entry) { return !passes(entry, words); });

    QList<Column> columns{{tr("Run"), tr("Double-click a run to review it")},
                          {tr("Metric"), tr("What the run is ranked by")},
                          {tr("Best"), tr("The best value that a checkpoint has"), true},
                          {tr("At"), tr("The step of that checkpoint, or its epoch"), true},
                          {tr("Last"), tr("The last value that was logged"), true},
                          {tr("Trend"), tr("The metric over the whole run")},
                          {tr("Size"), tr("Of everything in the run but its trash"), true},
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
