// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"

namespace cairn {

struct Distance {
    double maxAbs = 0;
    double l2 = 0;         ///< of B - A
    double relativeL2 = 0; ///< over the norm of A
    double cosine = 1;
    double normA = 0;

    CAIRN_FIELDS(maxAbs, l2, relativeL2, cosine, normA)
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

    CAIRN_FIELDS(name, nameInB, role, dtypeA, dtypeB, shapeA, shapeB, equal, distance)
};

struct ValueDifference {
    std::string name;
    std::optional<Scalar> a;
    std::optional<Scalar> b;

    CAIRN_FIELDS(name, a, b)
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

    CAIRN_FIELDS(a, b, device, identical, mapping, onlyInA, onlyInB, tensors, values, sameValues)
};

/// How the shape or dtype changed; empty if neither did.
std::string describeChange(const TensorDifference& tensor);

/// "9 of 11 tensors differ; 2 are only in A."
std::string summarize(const Comparison& comparison);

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

        CAIRN_FIELDS(from, to, step, changes)
    };

    std::vector<std::string> layers;
    std::vector<Interval> intervals;
    std::vector<Error> problems; ///< of the checkpoints that were passed over

    CAIRN_FIELDS(layers, intervals, problems)
};

} // namespace cairn
