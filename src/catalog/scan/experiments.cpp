// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/experiments.h"

#include "base/text.h"
#include "catalog/inference/vocabulary.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

std::string_view prefixOf(std::string_view metric)
{
    const std::size_t slash = metric.find('/');
    return slash == std::string_view::npos ? std::string_view() : metric.substr(0, slash);
}

/// The prefixes under which the same metric comes more than once, each with the terms that not all of them have.
std::map<std::string, Terms> experimentsOf(const Run& run)
{
    std::map<std::string, std::set<std::string>> labelsByMetric;
    for (const std::string& name : run.metricNames()) {
        const std::string label(prefixOf(name));
        const bool isPhase = isValidationMetric(label) || hasWord(label, {"train", "training", "test"});
        if (!label.empty() && (!isPhase || wordsOf(label).size() > 1))
            labelsByMetric[name.substr(label.size())].insert(label);
    }
    std::map<std::string, Terms> experiments;
    for (const auto& [metric, labels] : labelsByMetric) {
        for (const std::string& label : labels.size() > 1 ? labels : std::set<std::string>())
            experiments[label] = termsOf(label);
    }
    std::map<std::string, std::size_t> uses;
    for (const auto& [label, terms] : experiments) {
        for (const std::string& term : terms)
            ++uses[term];
    }
    for (auto& [label, terms] : experiments)
        std::erase_if(terms, [&](const std::string& term) { return uses[term] == experiments.size(); });
    return experiments;
}

/// The one with the most terms, all of which the series has; empty if there is none.
std::string experimentOf(const std::string& series, const std::map<std::string, Terms>& experiments)
{
    const Terms own = termsOf(series);
    std::string found;
    std::size_t most = 0;
    for (const auto& [label, terms] : experiments) {
        if (terms.size() > most && std::ranges::includes(own, terms)) {
            found = label;
            most = terms.size();
        }
    }
    return found;
}

} // namespace

void giveSeriesTheirOwnScores(Run& run)
{
    const auto isOfAnotherSeries = [&](const Checkpoint& c) { return c.series != run.checkpoints[0].series; };
    if (std::ranges::none_of(run.checkpoints, isOfAnotherSeries))
        return;
    const std::map<std::string, Terms> experiments = experimentsOf(run);
    if (experiments.empty())
        return;
    std::map<std::string, std::string> labels;
    std::set<std::string> matched;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.isOriginal() || labels.contains(checkpoint.series))
            continue;
        matched.insert(labels[checkpoint.series] = experimentOf(checkpoint.series, experiments));
    }
    if (matched.size() < 2 || matched.contains(""))
        return;
    for (Checkpoint& checkpoint : run.checkpoints) {
        const std::string own =
            checkpoint.isOriginal() ? labels[checkpoint.series] : experimentOf(checkpoint.series, experiments);
        for (const auto& [name, value] : Metrics(checkpoint.metrics)) {
            const std::string label(prefixOf(name));
            if (!own.empty() && label == own)
                checkpoint.metrics[name.substr(label.size() + 1)] = value;
            else if (!own.empty() && experiments.contains(label))
                checkpoint.metrics.erase(name);
        }
    }
}

} // namespace cairn
