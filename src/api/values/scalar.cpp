// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/scalar.h"

#include "base/text.h"

#include <fmt/format.h>

namespace cairn {

std::string formatShape(const Shape& shape)
{
    std::vector<std::string> sizes;
    for (const std::int64_t size : shape)
        sizes.push_back(std::to_string(size));
    return "[" + join(sizes, ", ") + "]";
}

std::string formatScalar(const Scalar& value)
{
    if (const auto* text = std::get_if<std::string>(&value))
        return *text;
    if (const auto* number = std::get_if<double>(&value))
        return formatNumber(*number, 8);
    if (const auto* integer = std::get_if<std::int64_t>(&value))
        return std::to_string(*integer);
    if (const auto* flag = std::get_if<bool>(&value))
        return *flag ? "True" : "False";
    return "None";
}

} // namespace cairn
