// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/run.h"
#include "formats/roles.h"
#include "formats/value.h"

namespace cairn {

class Calculator;

struct Distance {
    double maxAbs = 0;
    double l2 = 0;         ///< of B - A
    double relativeL2 = 0; ///< over the norm of A
    double cosine = 1;
    double normA = 0;
};

struct TensorDifference {
    std::string name; ///< in A
    std::string nameInB;
    Role role = Role::Weights;
    std::string dtypeA;
    std::string dtypeB;
    Shape shapeA;
    Shape shapeB;
    bool equal = false;               ///< in value, whatever the dtypes
    std::optional<Distance> distance; ///< absent if the shapes differ, or for sparse or quantized data that differs
};

struct ValueDifference {
    std::string name;
    std::optional<Scalar> a;
    std::optional<Scalar> b;
};

struct Comparison {
    Path a;
    Path b;
    std::string device;
    bool identical = false; ///< the same tensors, all equal; stored values do not count
    std::vector<std::string> mapping;
    std::vector<std::string> onlyInA;
    std::vector<std::string> onlyInB;
    std::vector<TensorDifference> tensors;
    std::vector<ValueDifference> values; ///< those that differ
    std::vector<StoredValue> sameValues;
};

/// How the shape or dtype changed; empty if neither did.
std::string describeChange(const TensorDifference& tensor);
/// "9 of 11 tensors differ; 2 are only in A."
std::string summarize(const Comparison& comparison);

enum class Scope { Everything, Weights };

/// Fails if a file of either checkpoint cannot be opened: a comparison of what is left would mislead.
Result<Comparison> compareCheckpoints(FileSystem& fs, const Checkpoint& a, const Checkpoint& b,
                                      const Calculator& calculator, Task& task, Scope scope = Scope::Everything);

} // namespace cairn
