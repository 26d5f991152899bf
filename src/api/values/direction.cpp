// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/direction.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace cairn {

std::optional<Direction> guessDirection(std::string_view metric)
{
    const std::string name = lowered(metric);
    if (hasWord(metric, {"lr", "runtime", "time", "second", "norm", "scale", "weight", "coef", "std", "count"})
        || containsAny(name, {"learning_rate", "learning rate"}))
        return std::nullopt;
    if (containsAny(name, {"loss", "error", "perplexity"})
        || hasWord(metric, {"err", "ppl", "wer", "cer", "eer", "mse", "rmse", "mae", "mape", "nll", "fid", "lpips",
                            "bpc", "bpd", "bpb", "kid", "fvd", "mcd", "cost"}))
        return Direction::Min;
    const bool numbered =
        std::ranges::any_of(Words{"f1", "r2", "top1", "top5", "top_1", "top_5"}, [&](std::string_view mark) {
            const std::size_t at = name.find(mark);
            return at != std::string::npos && (at == 0 || !isLetter(name[at - 1]));
        });
    if (numbered || containsAny(name, {"accuracy", "reward", "precision", "recall", "rouge", "bleu", "score", "miou"})
        || hasWord(metric, {"acc",      "auc",     "auroc",    "auprc",     "map",   "ap",   "iou",     "miou",
                            "dice",     "psnr",    "ssim",     "return",    "pnl",   "ndcg", "mrr",     "mcc",
                            "matthews", "pearson", "spearman", "spearmanr", "exact", "em",   "fitness", "success"}))
        return Direction::Max;
    return std::nullopt;
}

bool isValidationMetric(std::string_view metric)
{
    return hasWord(metric, {"val", "valid", "validation", "eval", "evaluation", "dev"});
}

bool isTrainingMetric(std::string_view metric)
{
    if (isValidationMetric(metric) || hasWord(metric, {"test"}))
        return false;
    return hasWord(metric, {"train", "training", "loss"});
}

std::vector<std::string> byRelevance(std::vector<std::string> metrics)
{
    const auto rank = [](const std::string& name) {
        const bool heldOut = isValidationMetric(name);
        const bool isLoss = contains(lowered(name), "loss");
        // These judge a model whatever their prefix, which a training loss does not.
        const bool isOverlap = hasWord(name, {"dice"}) && !hasWord(name, {"train"});
        const bool judges =
            !heldOut && !isLoss && (isOverlap || hasWord(name, {"fid", "ap", "map", "bleu", "reward", "return"}));
        // A shorter name is more likely the whole than one of its terms.
        const std::size_t length = name.size() - (contains(name, "total_") ? std::string_view("total").size() : 0);
        // XGBoost numbers its sets, and stops by the last: the first is often the training set.
        const bool isNumberedSet =
            name.starts_with("validation_") && name.size() > 12 && isDigit(name[11]) && name[12] == '-';
        return std::tuple(!guessDirection(name), !heldOut, !heldOut && !hasWord(name, {"test"}),
                          hasWord(name, {"best", "max", "min"}), !judges, isNumberedSet ? -name[11] : 0, !isLoss,
                          length, name);
    };
    std::vector<decltype(rank({}))> ranks;
    std::ranges::transform(metrics, std::back_inserter(ranks), rank);
    std::ranges::sort(ranks);
    std::ranges::transform(ranks, metrics.begin(), [](const auto& ranked) { return std::get<std::string>(ranked); });
    return metrics;
}

std::vector<MetricGroup> groupMetrics(std::vector<std::string> metrics, std::string_view first)
{
    metrics = byRelevance(std::move(metrics));
    std::ranges::stable_partition(metrics, [&](const std::string& metric) { return metric == first; });
    std::vector<MetricGroup> groups;
    for (const std::string& metric : metrics) {
        const std::string spaced = replaceAll(replaceAll(replaceAll(metric, "/", "_"), " ", "_"), "-", "_");
        std::vector<std::string> parts;
        for (const std::string_view part : split(spaced, '_')) {
            if (!isOneOf(lowered(part), {"train", "training", "val", "valid", "validation", "eval", "test", "dev"}))
                parts.emplace_back(part);
        }
        const std::string name = parts.empty() ? metric : join(parts, "_");
        const auto known = std::ranges::find(groups, name, &MetricGroup::name);
        (known == groups.end() ? groups.emplace_back(MetricGroup{name}) : *known).metrics.push_back(metric);
    }
    return groups;
}

bool isBetter(double a, double b, Direction direction)
{
    return std::isfinite(a) && (!std::isfinite(b) || (direction == Direction::Min ? a < b : a > b));
}

} // namespace cairn
