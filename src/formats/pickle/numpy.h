// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/pickle.h"

namespace cairn::pickle {

struct NumpyType {
    DType dtype;
    bool bigEndian;
};

/// Reads a description such as "<f4" or "b1". Null for strings, objects, dates and records.
std::optional<NumpyType> parseNumpyType(std::string_view description);

/// The strides of an array stored with its first axis varying fastest, for a shape that checkedElements() accepts.
Shape columnMajorStrides(const Shape& shape);

/// The tensor that `value` stands for, if it is a numpy array or scalar of a numeric type.
Result<std::optional<Tensor>> numpyTensor(const Pickle& pickle, Value value, const std::string& name,
                                          Allowance& allowance, const Task& task);

} // namespace cairn::pickle
