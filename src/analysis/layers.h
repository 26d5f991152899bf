// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/compare.h"

namespace cairn {

struct LayerChange {
    std::string layer;
    double relativeL2 = 0; ///< of all its floating-point weights together; not finite if they are not
};

/// In the order of the model. A layer is the tensors whose names differ only in their last part.
std::vector<LayerChange> changeByLayer(const Comparison& comparison);

/// How far each layer moved from each checkpoint of a run to the next.
struct Drift {
    struct Interval {
        Path from;
        Path to;
        std::optional<std::int64_t> step;           ///< of `to`
        std::vector<std::optional<double>> changes; ///< by layer; absent where it could not be compared
    };

    std::vector<std::string> layers;
    std::vector<Interval> intervals;
    std::vector<Error> problems; ///< of the checkpoints that were passed over
};

/// Follows the run's longest series, through at most 64 evenly chosen checkpoints.
Result<Drift> driftOf(FileSystem& fs, const Run& run, const Calculator& calculator, Task& task);

} // namespace cairn
