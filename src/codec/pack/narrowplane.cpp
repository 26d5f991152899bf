// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/narrowplane.h"

#include <cstring>

namespace cairn::pack {
namespace {

/// The last eighth of a plane is spread over the lowest bits of seven stripes that are as long as it.
constexpr unsigned stripes = 7;

struct Shape {
    explicit Shape(std::size_t count)
        : stripe(count / (stripes + 1))
        , kept(count - stripe)
    {
    }

    std::size_t storedSize() const { return 1 + kept; }

    std::size_t stripe;
    std::size_t kept;
};

char withLowestBit(char byte, unsigned bit)
{
    return char((std::uint8_t(byte) & ~1U) | (bit & 1U));
}

bool sharesLowestBit(Bytes plane)
{
    const char* const bytes = plane.data();
    const char first = plane.front();
    std::uint8_t differing = 0;
#pragma omp simd reduction(| : differing)
    for (std::size_t i = 0; i < plane.size(); ++i)
        differing |= std::uint8_t(bytes[i] ^ first);
    return (differing & 1U) == 0;
}

} // namespace

std::optional<std::size_t> narrowPlane(Bytes plane, MutableBytes out)
{
    const Shape shape(plane.size());
    if (shape.storedSize() >= plane.size() || !sharesLowestBit(plane))
        return std::nullopt;
    out[0] = withLowestBit(0, std::uint8_t(plane[0]));
    char* const kept = &out[1];
    const char* const spread = &plane[shape.kept];
    std::memcpy(kept, plane.data(), shape.kept);
#pragma GCC unroll stripes
    for (unsigned k = 0; k < stripes; ++k) {
        char* const stripe = kept + k * shape.stripe;
#pragma omp simd
        for (std::size_t i = 0; i < shape.stripe; ++i)
            stripe[i] = withLowestBit(stripe[i], std::uint8_t(spread[i]) >> (k + 1));
    }
    return shape.storedSize();
}

bool isNarrow(Bytes stored)
{
    return !stored.empty() && std::uint8_t(stored[0]) <= 1;
}

bool widenPlane(Bytes stored, MutableBytes plane)
{
    const Shape shape(plane.size());
    if (stored.size() != shape.storedSize())
        return false;
    const auto bit = std::uint8_t(stored[0]);
    const char* const kept = stored.data() + 1;
    char* const out = plane.data();
#pragma omp simd
    for (std::size_t i = 0; i < shape.kept; ++i)
        out[i] = withLowestBit(kept[i], bit);
#pragma omp simd
    for (std::size_t i = 0; i < shape.stripe; ++i) {
        std::uint8_t byte = bit;
#pragma GCC unroll stripes
        for (unsigned k = 0; k < stripes; ++k)
            byte |= std::uint8_t((std::uint8_t(kept[k * shape.stripe + i]) & 1U) << (k + 1));
        out[shape.kept + i] = char(byte);
    }
    return true;
}

} // namespace cairn::pack
