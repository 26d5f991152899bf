// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

#include <bit>

namespace cairn {

// Floats of 16 bits, rounded as PyTorch does. They have no branch that a compiler cannot make a vector of.

inline constexpr std::uint32_t floatInfinity = 0x7f800000;
inline constexpr std::uint32_t floatSign = 0x80000000;

inline std::uint16_t toBFloat16(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return std::uint16_t((bits & ~floatSign) > floatInfinity ? 0x7fc0 : rounded);
}

inline std::uint16_t toFloat16(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = bits & ~floatSign;
    constexpr std::uint32_t leastNormal = 113U << 23; // 2^-14
    constexpr std::uint32_t tooLarge = 143U << 23;    // 2^16
    constexpr std::uint32_t biasGap = 112U << 23;

    // Beside one half, a float has steps of 2^-24, which are those of the subnormal values. So the sum rounds.
    const auto subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7ff;
    const std::uint32_t normal = (size - biasGap + 0xfff + ((size >> 13) & 1)) >> 13;
    const std::uint32_t finite = size < leastNormal ? subnormal : normal;
    const std::uint32_t beyond = size > floatInfinity ? 0x7e00 : 0x7c00;
    return std::uint16_t(((bits & floatSign) >> 16) | (size < tooLarge ? finite : beyond));
}

inline float fromBFloat16(std::uint16_t bits)
{
    return std::bit_cast<float>(std::uint32_t(bits) << 16);
}

inline float fromFloat16(std::uint16_t bits)
{
    const std::uint32_t size = bits & 0x7fffU;
    const auto subnormal = std::bit_cast<std::uint32_t>(float(std::int32_t(size)) * 0x1p-24F);
    const std::uint32_t biasGap = size >= 0x7c00 ? 224U << 23 : 112U << 23; // NaN and infinity keep the top exponent
    const std::uint32_t magnitude = size < 0x400 ? subnormal : (size << 13) + biasGap;
    return std::bit_cast<float>(magnitude | (std::uint32_t(bits & 0x8000U) << 16));
}

} // namespace cairn
