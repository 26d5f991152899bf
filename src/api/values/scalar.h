// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cairn {

using Shape = std::vector<std::int64_t>;
/// "[64, 3, 7, 7]"
std::string formatShape(const Shape& shape);

using Scalar = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string>;
/// As Python would print it, without quotes.
std::string formatScalar(const Scalar& value);

/// A number, string, boolean or None found inside a checkpoint.
struct StoredValue {
    std::string name;
    Scalar value;

    CAIRN_FIELDS(name, value)
};

} // namespace cairn
