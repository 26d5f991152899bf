// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/registryscore.h"

#include "api/values/run.h"
#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace cairn {
namespace {

constexpr double lowestScore = 0.1;

std::optional<ScoreTerm> termFor(const std::string& name, double value)
{
    const std::string named = name + ' ' + formatNumber(value, 6);
    const auto times = [&](int weight) { return ScoreTerm{fmt::format("{} × {}", weight, named), weight * value}; };
    if (name == "loss")
        return value > 0 ? ScoreTerm{fmt::format("100 / (1 + {})", named), 100 / (1 + value)}
                         : ScoreTerm{named + ", which is not above 0", 100};
    if (name == "val_loss")
        return value > 0 ? std::optional(ScoreTerm{fmt::format("50 / (1 + {})", named), 50 / (1 + value)})
                         : std::nullopt;
    if (name == "training_samples")
        return ScoreTerm{named + " / 10, at most 10", std::min(value / 10, 10.0)};
    if (name == "reward" || name == "pnl")
        return times(name == "reward" ? 10 : 5);
    return times(50);
}

} // namespace

const std::vector<std::string>& scoredMetrics()
{
    static const std::vector<std::string> names{"loss",   "val_loss", "accuracy",        "val_accuracy",
                                                "reward", "pnl",      "training_samples"};
    return names;
}

Score scoreOf(const SuppliedMetrics& metrics)
{
    Score score;
    const auto add = [&](ScoreTerm term) { score.total += score.terms.emplace_back(std::move(term)).points; };
    for (const std::string& name : scoredMetrics()) {
        const auto given = std::ranges::find(metrics, name, &SuppliedMetrics::value_type::first);
        if (auto term = given == metrics.end() ? std::nullopt : termFor(name, given->second))
            add(std::move(*term));
    }
    if (score.total == 0 && !metrics.empty())
        add({fmt::format("{} {} within 0.1 to 10, since the sum is 0", metrics[0].first,
                         formatNumber(metrics[0].second, 6)),
             std::clamp(metrics[0].second, lowestScore, 10.0)});
    if (score.total < lowestScore) {
        add({"the floor of 0.1", lowestScore - score.total});
        score.total = lowestScore;
    }
    return score;
}

std::string describe(const Score& score)
{
    std::vector<std::string> terms;
    for (const ScoreTerm& term : score.terms)
        terms.push_back(formatNumber(term.points, 5) + " from " + term.formula);
    return fmt::format("Score {}: {}.", formatNumber(score.total, 6), join(terms, "; "));
}

std::string describeStoredScore(double stored, const SuppliedMetrics& metrics)
{
    Score score = metrics.empty() ? Score() : scoreOf(metrics);
    if (!(std::abs(stored - score.total) < 1e-6))
        score.terms.push_back({"what the entry does not store, such as training_samples", stored - score.total});
    score.total = stored;
    return describe(score);
}

SuppliedMetrics metricsForRegistry(const Checkpoint& checkpoint)
{
    const auto meaningOf = [](const std::string& metric) {
        std::vector<std::string> words = wordsOf(metric);
        std::erase(words, "train");
        for (const char* other : {"eval", "valid", "validation"})
            std::ranges::replace(words, other, "val");
        std::ranges::replace(words, "acc", "accuracy");
        return join(words, "_");
    };
    SuppliedMetrics found;
    for (const std::string& name : scoredMetrics()) {
        const auto alike =
            std::ranges::find(checkpoint.metrics, name, [&](const auto& metric) { return meaningOf(metric.first); });
        if (alike != checkpoint.metrics.end())
            found.emplace_back(name, checkpoint.metric(name).value_or(alike->second));
    }
    return found;
}

} // namespace cairn
