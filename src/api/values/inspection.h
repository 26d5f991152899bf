// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scalar.h"
#include "api/values/weights.h"
#include "base/result.h"

#include <optional>

namespace cairn {

struct Statistics {
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    // Over the finite elements; absent if there are none, and for complex, sparse and quantized tensors.
    std::optional<double> min;
    std::optional<double> max;
    std::optional<double> mean;
    std::optional<double> l2;

    CAIRN_FIELDS(nan, inf, min, max, mean, l2)
};

struct TensorSummary {
    std::string name;
    std::string dtype;
    Shape shape;
    std::uint64_t elements = 0;
    std::uint64_t bytes = 0;
    Role role = Role::Weights;
    std::optional<Statistics> statistics;
    std::string sha256; ///< of the elements, row-major and little-endian; only of a dense tensor

    CAIRN_FIELDS(name, dtype, shape, elements, bytes, role, statistics, sha256)
};

struct Inspection {
    Path path;
    std::string format;
    std::vector<StoredValue> values;
    std::vector<TensorSummary> tensors;
    std::vector<Error> problems; ///< files of the checkpoint that could not be opened
    Path base;                   ///< of an incremental file, whose tensors are listed with its own

    CAIRN_FIELDS(path, format, values, tensors, problems, base)
};

/// The bytes of a checkpoint's tensors, by what they are for.
struct Composition {
    std::uint64_t weights = 0;
    std::uint64_t optimizer = 0;
    std::uint64_t average = 0; ///< EMA or SWA weights
    std::uint64_t other = 0;
};

/// What is left of `fileBytes` counts as other.
Composition compositionOf(const Inspection& inspection, std::uint64_t fileBytes);

/// The values of one or more tensors, counted in the same bins.
struct Distribution {
    double low = 0;
    double high = 0;
    std::vector<Statistics> statistics;
    std::vector<std::vector<double>> counts; ///< empty for a tensor with no finite, real, dense values

    CAIRN_FIELDS(low, high, statistics, counts)
};

} // namespace cairn
