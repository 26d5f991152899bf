// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/chartboard.h"

#include "app/models/translate.h"
#include "app/strings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn::app {
namespace {

/// A run keeps its colour whatever is filtered or hidden.
std::map<Path, Ink> inksOfRuns(const FolderSnapshot& snapshot, const RunList& all)
{
    constexpr std::size_t mostSwatches = 7;
    constexpr std::size_t grey = 13;
    const std::string& parameter = snapshot.choices.colorBy;
    const std::vector<const Scalar*> values = distinctValues(all, parameter);
    const bool isQuantity = values.size() > mostSwatches && asNumber(*values.back());
    std::map<QString, Ink> byValue;
    for (std::size_t i = 0; i < values.size(); ++i)
        byValue[shownValue(values[i])] = {i, isQuantity ? std::optional(double(i) / double(values.size() - 1))
                                                        : std::nullopt};
    std::map<Path, Ink> inks;
    for (const auto& run : all) {
        const Scalar* value = parameterOf(*run, parameter);
        if (values.empty())
            inks.emplace(run->path, Ink{inks.size()});
        else
            inks.emplace(run->path, value ? byValue[shownValue(value)] : Ink{grey});
    }
    return inks;
}

QString settingsOf(const Run& run, const std::vector<std::string>& parameters)
{
    QStringList settings;
    for (const std::string& name : parameters) {
        const Scalar* value = parameterOf(run, name);
        const bool speaksForItself =
            value && std::holds_alternative<std::string>(*value) && !shownValue(value).isEmpty();
        if (value)
            settings << (speaksForItself ? QString() : shown(nameOf(name)) + '=') + shownValue(value);
    }
    return settings.join(' ');
}

std::vector<ChartSubject> subjectsOf(const FolderSnapshot& snapshot, const Ranking& ranking, const RunList& all)
{
    const SweepChoices& choices = snapshot.choices;
    const std::map<Path, QString> names = shortNamesOf(snapshot.runs);
    const std::map<Path, Ink> inks = inksOfRuns(snapshot, all);
    std::map<QString, std::size_t> groupColors;
    for (const auto& run : all) {
        const QString group = settingsOf(*run, choices.groupBy);
        groupColors.emplace(group.isEmpty() ? names.at(run->path) : group, groupColors.size());
    }
    std::map<Path, double> scores;
    for (const Standing& standing : std::span(ranking.standings).first(ranking.rivals))
        scores[standing.run] = standing.score.value_or(NAN);

    std::vector<ChartSubject> subjects;
    std::map<QString, std::size_t> places;
    for (const auto& run : rankedRuns(snapshot, ranking)) {
        const QString group = settingsOf(*run, choices.groupBy);
        const QString key = group.isEmpty() ? names.at(run->path) : group;
        const auto [place, isNew] = places.emplace(key, subjects.size());
        if (isNew) {
            const QString colorKey = group.isEmpty() ? settingsOf(*run, {choices.colorBy}) : QString();
            subjects.push_back({.label = colorKey.isEmpty() ? key : colorKey + " · " + key,
                                .ink = choices.colorBy.empty() ? Ink{groupColors.at(key)} : inks.at(run->path)});
        }
        subjects[place->second].runs.push_back(run->path);
        if (!choices.hiddenRuns.contains(run->path))
            subjects[place->second].shownRuns.push_back(run->path);
    }
    for (ChartSubject& subject : subjects) {
        std::vector<double> own;
        for (const Path& run : subject.runs) {
            if (scores.contains(run))
                own.push_back(scores.at(run));
        }
        if (!own.empty())
            subject.score = std::accumulate(own.begin(), own.end(), 0.0) / double(own.size());
        if (subject.runs.size() > 1)
            subject.label += QString(" (%1)").arg(subject.runs.size());
    }
    if (const auto metric = ranking.rivals > 0 ? ranking.standings[0].metric : std::nullopt) {
        const auto beats = [&](const ChartSubject& a, const ChartSubject& b) {
            return isBetter(a.score.value_or(NAN), b.score.value_or(NAN), metric->direction);
        };
        std::ranges::stable_sort(subjects, beats);
    }
    return subjects;
}

std::vector<std::string> tagsMatching(const std::vector<std::string>& tags, const QString& search)
{
    const QRegularExpression pattern(search, QRegularExpression::CaseInsensitiveOption);
    const QStringList words = search.split(' ', Qt::SkipEmptyParts);
    std::vector<std::string> matches;
    for (const std::string& tag : tags) {
        const QString name = shown(tag);
        const bool hasWords =
            std::ranges::all_of(words, [&](const QString& word) { return name.contains(word, Qt::CaseInsensitive); });
        if (hasWords || (pattern.isValid() && pattern.match(name).hasMatch()))
            matches.push_back(tag);
    }
    return matches;
}

/// Sections come in the order of their most telling tags, and so do the charts within each.
void addSections(const SweepChoices& choices, ChartBoard& board)
{
    const std::set<std::string> matches(board.matches.begin(), board.matches.end());
    ChartSection pinned{tr("Pinned")};
    for (const ChartTags& tags : choices.pinnedCharts) {
        if (std::ranges::any_of(tags, [&](const std::string& tag) { return matches.contains(tag); }))
            pinned.charts.push_back(tags);
    }
    if (!pinned.charts.empty())
        board.sections.push_back(std::move(pinned));
    std::map<std::string, std::size_t> places;
    for (const std::string& tag : board.matches) {
        const std::string prefix = contains(tag, "/") ? tag.substr(0, tag.find('/')) : "";
        const auto [place, isNew] = places.emplace(prefix, board.sections.size());
        if (isNew)
            board.sections.push_back({prefix.empty() ? tr("Metrics") : shown(prefix)});
        board.sections[place->second].charts.push_back({tag});
    }
}

} // namespace

ChartBoard makeChartBoard(const FolderSnapshot& snapshot, const Ranking& ranking, const QString& search)
{
    RunList all;
    for (const auto& [path, run] : snapshot.runs)
        all.push_back(run);
    ChartBoard board{.subjects = subjectsOf(snapshot, ranking, all), .parameters = differingParameters(all)};
    std::set<std::string_view> tags;
    for (const ChartSubject& subject : board.subjects) {
        for (const Path& run : subject.shownRuns) {
            for (const auto& [name, curve] : snapshot.runs.at(run)->curves)
                tags.insert(name);
        }
    }
    std::erase_if(tags, [&](std::string_view tag) { return !snapshot.choices.showsTraining && isTrainingMetric(tag); });
    board.tags = byRelevance({tags.begin(), tags.end()});
    const auto unranked = std::ranges::find_if(board.tags, [](const std::string& tag) { return !guessDirection(tag); });
    std::sort(unranked, board.tags.end(), naturalLess);
    if (const auto metric = ranking.rivals > 0 ? ranking.standings[0].metric : std::nullopt) {
        std::ranges::stable_partition(board.tags, [&](const std::string& tag) { return tag == metric->name; });
        board.scoreName = shown(metric->name);
    }
    board.matches = tagsMatching(board.tags, search);
    addSections(snapshot.choices, board);
    return board;
}

} // namespace cairn::app
