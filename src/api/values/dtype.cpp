// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/dtype.h"

#include "base/bytereader.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

struct Traits {
    std::string_view name;
    std::size_t size;
};

// In the order of the enumeration.
constexpr auto traits = std::to_array<Traits>({
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex32", 4},
    {"complex64", 8},
    {"complex128", 16},
});
static_assert(traits.size() == std::size_t(DType::Complex128) + 1);

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// A sign, an exponent and a mantissa, with no special values.
double smallFloat(unsigned bits, int exponentBits, int mantissaBits, int bias)
{
    const unsigned mantissa = bits & ((1U << mantissaBits) - 1);
    const int exponent = int((bits >> mantissaBits) & ((1U << exponentBits) - 1));
    const double size =
        std::ldexp(mantissa + (exponent > 0 ? 1U << mantissaBits : 0U), std::max(exponent, 1) - bias - mantissaBits);
    return bits >> (exponentBits + mantissaBits) ? -size : size;
}

double halfValue(unsigned bits)
{
    if ((bits & 0x7c00) != 0x7c00)
        return smallFloat(bits, 5, 10, 15);
    return bits & 0x3ff ? notANumber : std::copysign(HUGE_VAL, bits & 0x8000 ? -1.0 : 1.0);
}

} // namespace

std::string_view nameOf(DType dtype)
{
    return traits[std::size_t(dtype)].name;
}

std::optional<DType> dtypeNamed(std::string_view name)
{
    const auto* found = std::ranges::find(traits, name, &Traits::name);
    return found == traits.end() ? std::nullopt : std::optional(DType(found - traits.begin()));
}

std::size_t sizeOf(DType dtype)
{
    return traits[std::size_t(dtype)].size;
}

double elementValue(DType dtype, const char* element)
{
    const Bytes bytes(element, sizeOf(dtype));
    const unsigned first = loadLittle<std::uint8_t>(bytes);
    switch (dtype) {
    case DType::Bool:
        return first != 0;
    case DType::Int8:
        return loadLittle<std::int8_t>(bytes);
    case DType::Int16:
        return loadLittle<std::int16_t>(bytes);
    case DType::Int32:
        return loadLittle<std::int32_t>(bytes);
    case DType::Int64:
        return double(loadLittle<std::int64_t>(bytes));
    case DType::UInt8:
        return first;
    case DType::UInt16:
        return loadLittle<std::uint16_t>(bytes);
    case DType::UInt32:
        return loadLittle<std::uint32_t>(bytes);
    case DType::UInt64:
        return double(loadLittle<std::uint64_t>(bytes));
    case DType::Float8E4M3:
        return (first & 0x7f) == 0x7f ? notANumber : smallFloat(first, 4, 3, 7);
    case DType::Float8E5M2:
        return halfValue(first << 8);
    case DType::Float8E4M3Fnuz:
        return first == 0x80 ? notANumber : smallFloat(first, 4, 3, 8);
    case DType::Float8E5M2Fnuz:
        return first == 0x80 ? notANumber : smallFloat(first, 5, 2, 16);
    case DType::Float8E8M0:
        return first == 0xff ? notANumber : std::ldexp(1.0, int(first) - 127);
    case DType::Float16:
    case DType::Complex32:
        return halfValue(loadLittle<std::uint16_t>(bytes));
    case DType::BFloat16:
        return std::bit_cast<float>(std::uint32_t(loadLittle<std::uint16_t>(bytes)) << 16);
    case DType::Float32:
    case DType::Complex64:
        return loadLittle<float>(bytes);
    case DType::Float64:
    case DType::Complex128:
        return loadLittle<double>(bytes);
    }
    return notANumber;
}

} // namespace cairn
