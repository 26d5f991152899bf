// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

enum class DType : std::uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float8E4M3,
    Float8E5M2,
    Float8E4M3Fnuz,
    Float8E5M2Fnuz,
    Float8E8M0,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex32,
    Complex64,
    Complex128,
};

/// PyTorch's name without the prefix.
std::string_view nameOf(DType dtype);
std::optional<DType> dtypeNamed(std::string_view name);
std::size_t sizeOf(DType dtype);

/// Whether it can hold NaN. True of the complex types too.
constexpr bool isFloating(DType dtype)
{
    return dtype >= DType::Float8E4M3;
}
constexpr bool isComplex(DType dtype)
{
    return dtype >= DType::Complex32;
}

/// The value of one little-endian element; the real part of a complex one.
double elementValue(DType dtype, const char* element);

} // namespace cairn
