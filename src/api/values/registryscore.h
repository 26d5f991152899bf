// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"

#include <string>
#include <vector>

namespace cairn {

/// In the order in which they were supplied, which matters if no term applies.
using SuppliedMetrics = std::vector<std::pair<std::string, double>>;

struct ScoreTerm {
    std::string formula; ///< "100 / (1 + loss 0.25)"
    double points = 0;

    CAIRN_FIELDS(formula, points)
};

/// A registry's score of a checkpoint. The points of the terms add up to the total.
struct Score {
    std::vector<ScoreTerm> terms;
    double total = 0;

    CAIRN_FIELDS(terms, total)
};

struct Checkpoint;

/// Those of a checkpoint's metrics that a registry scores, under the registry's names.
SuppliedMetrics metricsForRegistry(const Checkpoint& checkpoint);

/// The names that have a term.
const std::vector<std::string>& scoredMetrics();

Score scoreOf(const SuppliedMetrics& metrics);

/// "Score 125: 80 from 100 / (1 + loss 0.25); 45 from 50 × accuracy 0.9."
std::string describe(const Score& score);

/// An entry does not store all that its score was made from, so what its metrics leave unexplained is said too.
std::string describeStoredScore(double stored, const SuppliedMetrics& metrics);

} // namespace cairn
