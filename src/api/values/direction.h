// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cairn {

/// Which end of a metric is the good one.
enum class Direction { Min, Max };

/// Null for what is no measure of quality (a learning rate, a duration), or is not known.
std::optional<Direction> guessDirection(std::string_view metric);

bool isValidationMetric(std::string_view metric);
/// Whether it is measured on the batches that are trained on: `train/acc`, or a plain `loss`.
bool isTrainingMetric(std::string_view metric);

/// `metrics` with the likeliest to rank checkpoints by first: validation before training, then a loss before the rest.
std::vector<std::string> byRelevance(std::vector<std::string> metrics);

/// Metrics that measure the same thing on different data, and so belong on one plot: `val_loss` and `train/loss`.
struct MetricGroup {
    std::string name;
    std::vector<std::string> metrics;
};

/// Groups and their members come in order of relevance, except that `first` leads.
std::vector<MetricGroup> groupMetrics(std::vector<std::string> metrics, std::string_view first);

/// Whether `a` beats `b`. NaN and infinity never win.
bool isBetter(double a, double b, Direction direction);

} // namespace cairn
