// SPDX-License-Identifier: GPL-3.0-or-later
#include "metrics/rowtable.h"

#include "api/values/direction.h"
#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace cairn {
namespace {

// Best first.
const Words stepNames{"training_iteration",
                      "global_step",
                      "trainer/global_step",
                      "step",
                      "_step",
                      "steps",
                      "iteration",
                      "iter",
                      "iter_num",
                      "iters",
                      "current_steps",
                      "num_updates",
                      "update",
                      "total_timesteps",
                      "time/total_timesteps",
                      "timestep",
                      "episode",
                      "round"};
const Words epochNames{"epoch", "epochs", "current_epoch", "ep"};

const Words clockNames{"_timestamp",   "timestamp", "wall_time",    "walltime",
                       "time_total_s", "elapsed",   "elapsed_time", "time"};

std::string normalised(std::string_view name)
{
    return replaceAll(replaceAll(lowered(trimmed(name)), " ", "_"), "-", "_");
}

/// Whether the steps start again with each epoch, and so are no axis for the whole run.
bool restartsEachEpoch(const std::vector<double>& steps, const std::vector<double>& epochs)
{
    // The last row of an epoch may be its evaluation, which counts steps of its own.
    double epoch = HUGE_VAL;
    double highest = 0;
    for (std::size_t row = 1; row < steps.size() && !epochs.empty(); ++row) {
        if (std::isnan(steps[row]) || std::isnan(epochs[row]))
            continue;
        if (epochs[row] > epoch && steps[row] < highest)
            return true;
        highest = epochs[row] == epoch ? std::max(highest, steps[row]) : steps[row];
        epoch = epochs[row];
    }
    return false;
}

/// Spreads the points of one epoch evenly before its end, so that none replaces another.
void spreadWithinEpochs(Series& series)
{
    for (std::size_t first = 0, end = 0; first < series.size(); first = end) {
        while (end < series.size() && series[end].step == series[first].step)
            ++end;
        for (std::size_t i = first; i < end; ++i)
            series[i].step -= double(end - 1 - i) / double(end - first);
    }
}

/// Whether most epochs have several points. A few repeats are a resume instead.
bool isFinerThanEpochs(const Series& series)
{
    std::size_t repeats = 0;
    for (std::size_t i = 1; i < series.size(); ++i)
        repeats += series[i].step == series[i - 1].step ? 1 : 0;
    return 2 * repeats >= series.size();
}

} // namespace

bool RowTable::isAxis(std::string_view column)
{
    const std::string name = normalised(column);
    return isOneOf(name, stepNames) || isOneOf(name, epochNames);
}

bool RowTable::namesCheckpoint(std::string_view column)
{
    const auto isOfAFile = [](const std::string& word) {
        return isOneOf(word, {"snapshot", "checkpoint", "ckpt", "pkl", "path", "file", "name", "dir", "model"});
    };
    return hasWord(column, {"snapshot", "checkpoint", "ckpt"}) && std::ranges::all_of(wordsOf(column), isOfAFile);
}

std::size_t RowTable::column(std::string_view name)
{
    if (const auto found = m_columnByName.find(name); found != m_columnByName.end())
        return found->second;
    const bool namesPhase = isOneOf(normalised(name), {"phase", "split", "mode", "stage", "set", "fold"});
    m_columns.push_back({std::string(name), namesPhase, namesCheckpoint(name)});
    return m_columnByName[std::string(name)] = m_columns.size() - 1;
}

void RowTable::setText(std::size_t column, std::string_view text)
{
    constexpr std::size_t maxPhases = 32;
    if (m_columns[column].namesCheckpoint) {
        const std::string_view path = text.substr(0, text.find_last_not_of('/') + 1);
        m_checkpointOfRow[m_rows] = path.substr(path.find_last_of("/\\") + 1);
    }
    if (!m_columns[column].namesPhase || text.empty())
        return;
    const std::size_t phase = std::ranges::find(m_phases, text) - m_phases.begin();
    if (phase == maxPhases)
        return;
    if (phase == m_phases.size())
        m_phases.emplace_back(text);
    m_phaseOfRow.resize(m_rows + 1);
    m_phaseOfRow[m_rows] = static_cast<std::uint8_t>(phase);
}

std::vector<double> RowTable::axisValues(Words names) const
{
    for (const std::string_view name : names) {
        const auto found = std::ranges::find_if(
            m_columns, [&](const Column& c) { return !c.cells.empty() && normalised(c.name) == name; });
        if (found == m_columns.end())
            continue;
        std::vector<double> values(m_rows + 1, std::nan(""));
        for (const Point cell : found->cells)
            values[std::size_t(cell.step)] = std::abs(cell.value) < 0x1p62 ? cell.value : std::nan("");
        return values;
    }
    return {};
}

/// A column such as `stage` may only name the stretches of one curve.
void RowTable::dropPhasesThatFollowEachOther(const std::vector<double>& places)
{
    const auto namesASplit = [](const std::string& phase) {
        return isValidationMetric(phase) || hasWord(phase, {"test", "testing"});
    };
    if (m_phases.size() < 3 || std::ranges::any_of(m_phases, namesASplit))
        return;
    std::map<double, std::uint8_t> phaseAt;
    std::set<double> shared;
    for (std::size_t row = 1; row <= m_rows; ++row) {
        if (!std::isnan(places[row])
            && phaseAt.try_emplace(places[row], m_phaseOfRow[row]).first->second != m_phaseOfRow[row])
            shared.insert(places[row]);
    }
    // One stretch may end at the step where the next begins.
    const bool repeatSteps = shared.size() == phaseAt.size() || shared.size() > m_phases.size() - 2;
    if (!repeatSteps)
        std::ranges::fill(m_phaseOfRow, 0);
}

bool RowTable::splitPhasesBy(std::string_view column)
{
    const std::vector<double> folds = axisValues({column});
    std::vector<std::string> phases{""};
    std::vector<std::uint8_t> phaseOfRow(m_rows + 1);
    std::set<double> seen;
    for (std::size_t row = 1; row < folds.size(); ++row) {
        std::string name = m_phases[m_phaseOfRow[row]];
        if (!std::isnan(folds[row])) {
            seen.insert(folds[row]);
            name = fmt::format("{}{}{}{}", column, formatNumber(folds[row]), name.empty() ? "" : "/", name);
        }
        const std::size_t phase = std::ranges::find(phases, name) - phases.begin();
        if (phase > UINT8_MAX)
            return false;
        if (phase == phases.size())
            phases.push_back(std::move(name));
        phaseOfRow[row] = static_cast<std::uint8_t>(phase);
    }
    if (seen.size() < 2)
        return false;
    m_phases = std::move(phases);
    m_phaseOfRow = std::move(phaseOfRow);
    return true;
}

History RowTable::scoresOfNamedCheckpoints() const
{
    constexpr std::string_view section = "results/";
    History history;
    for (const Column& column : m_columns) {
        if (isOneOf(normalised(column.name), clockNames))
            continue;
        const std::string name = column.name.substr(column.name.starts_with(section) ? section.size() : 0);
        for (const Point cell : column.cells) {
            if (const auto named = m_checkpointOfRow.find(std::size_t(cell.step)); named != m_checkpointOfRow.end())
                history.scoresByName[named->second][name] = cell.value;
        }
    }
    return history;
}

std::map<std::int64_t, double> RowTable::stepsBy(std::string_view column) const
{
    const std::vector<double> steps = axisValues(stepNames);
    const std::vector<double> keys = axisValues({column});
    std::map<std::int64_t, double> found;
    double step = 0;
    for (std::size_t row = 1; row < std::min(steps.size(), keys.size()); ++row) {
        step = std::isnan(steps[row]) ? step : steps[row];
        if (const auto key = wholeNumber(keys[row]))
            found[*key] = step;
    }
    return found;
}

Result<History> RowTable::finish(const Path& path) &&
{
    const std::vector<double> steps = axisValues(stepNames);
    const std::vector<double> epochs = axisValues(epochNames);
    History history;
    if (m_rows == 0)
        return history;
    if (steps.empty() && epochs.empty() && !m_checkpointOfRow.empty())
        return scoresOfNamedCheckpoints();
    if (steps.empty() && epochs.empty())
        return fail(ErrorKind::Unsupported, path, "no step or epoch is given, so its rows cannot be placed");
    history.axis = steps.empty() || restartsEachEpoch(steps, epochs) ? Axis::Epoch : Axis::Step;

    // A row without a place of its own, such as an evaluation, belongs to the row before it.
    std::vector<double> places = history.axis == Axis::Step ? steps : epochs;
    for (std::size_t row = 1; row <= m_rows; ++row) {
        if (std::isnan(places[row]))
            places[row] = places[row - 1];
        if (history.axis == Axis::Step && !epochs.empty() && !std::isnan(epochs[row]) && !std::isnan(places[row]))
            history.epochs.push_back({places[row], epochs[row]});
    }

    const std::vector<double> clock = axisValues(clockNames);
    for (std::size_t row = 1; row < clock.size(); ++row) {
        if (!std::isnan(clock[row]) && !std::isnan(places[row]))
            history.times.push_back({places[row], clock[row]});
    }
    if (!std::ranges::is_sorted(history.times, {}, &Point::value)) // the duration of each step, and no clock
        history.times.clear();

    m_phaseOfRow.resize(m_rows + 1);
    dropPhasesThatFollowEachOther(places);
    const bool hasFolds = splitPhasesBy("fold");
    const bool repeatsSteps = std::ranges::adjacent_find(places, std::greater_equal()) != places.end();
    const bool hasSeeds = repeatsSteps && splitPhasesBy("seed");
    for (Column& column : m_columns) {
        const bool namesFold =
            (hasFolds && normalised(column.name) == "fold") || (hasSeeds && normalised(column.name) == "seed");
        if (column.name.empty() || column.name == "_timestamp" || isAxis(column.name) || namesFold)
            continue;
        std::vector<Series> byPhase(m_phases.size());
        for (const Point cell : std::exchange(column.cells, {})) {
            if (const auto row = std::size_t(cell.step); !std::isnan(places[row]))
                byPhase[m_phaseOfRow[row]].push_back({places[row], cell.value});
        }
        const bool shared = std::ranges::count_if(byPhase, [](const Series& points) { return !points.empty(); }) > 1;
        for (std::size_t phase = 0; phase < byPhase.size(); ++phase) {
            if (byPhase[phase].empty())
                continue;
            if (history.axis == Axis::Epoch && isFinerThanEpochs(byPhase[phase]))
                spreadWithinEpochs(byPhase[phase]);
            history.series[shared && phase > 0 ? m_phases[phase] + "/" + column.name : column.name] =
                std::move(byPhase[phase]);
        }
    }
    history.settle();
    return history;
}

} // namespace cairn
