// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/planes.h"

#include <utility>

// The compiler turns these loops into vector instructions, once for each instruction set. Highway is not used, because
// its library spends 4 ms on calibrating a timer whenever a program starts.
#ifdef __x86_64__
#define CAIRN_WIDEST [[gnu::target("avx2")]]
#else
#define CAIRN_WIDEST
#endif

namespace cairn::pack {
namespace {

/// The lowest `fromHigh` bits of `high`, and then the highest of `low`. Rotating byte by byte in this way takes a third
/// of the time that building and rotating whole values does.
[[gnu::always_inline]] inline char bitsAcross(char high, char low, unsigned fromHigh)
{
    return char(std::uint8_t(high) << (8 - fromHigh) | std::uint8_t(low) >> fromHigh);
}

template <std::size_t... K>
[[gnu::always_inline]] inline void split(Bytes values, char* planes, std::index_sequence<K...>)
{
    constexpr std::size_t width = sizeof...(K);
    const char* const in = values.data();
    const std::size_t count = values.size() / width;
    // The arguments are all loaded before any is stored, so that no byte is loaded twice.
    const auto store = [=](std::size_t i, auto... bytes) { ((planes[K * count + i] = bytes), ...); };
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
        store(i, bitsAcross(in[i * width + K], in[i * width + (K + width - 1) % width], 7)...);
}

template <std::size_t... K>
[[gnu::always_inline]] inline void join(const PlaneStarts& planes, MutableBytes values, std::index_sequence<K...>)
{
    constexpr std::size_t width = sizeof...(K);
    const std::array from{planes[K]...};
    char* const out = values.data();
    const std::size_t count = values.size() / width;
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
        ((out[i * width + K] = bitsAcross(from[(K + 1) % width][i], from[K][i], 1)), ...);
}

[[gnu::always_inline]] inline void splitAny(Bytes values, std::size_t width, char* planes)
{
    if (width == 2)
        split(values, planes, std::make_index_sequence<2>());
    else if (width == 4)
        split(values, planes, std::make_index_sequence<4>());
    else
        split(values, planes, std::make_index_sequence<8>());
}

[[gnu::always_inline]] inline void joinAny(const PlaneStarts& planes, std::size_t width, MutableBytes values)
{
    if (width == 2)
        join(planes, values, std::make_index_sequence<2>());
    else if (width == 4)
        join(planes, values, std::make_index_sequence<4>());
    else
        join(planes, values, std::make_index_sequence<8>());
}

CAIRN_WIDEST void splitWidest(Bytes values, std::size_t width, char* planes)
{
    splitAny(values, width, planes);
}

CAIRN_WIDEST void joinWidest(const PlaneStarts& planes, std::size_t width, MutableBytes values)
{
    joinAny(planes, width, values);
}

bool usesWidest([[maybe_unused]] Instructions instructions)
{
#ifdef __x86_64__
    return instructions == Instructions::Best && __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

} // namespace

void splitPlanes(Bytes values, std::size_t width, char* planes, Instructions instructions)
{
    if (usesWidest(instructions))
        splitWidest(values, width, planes);
    else
        splitAny(values, width, planes);
}

void joinPlanes(const PlaneStarts& planes, std::size_t width, MutableBytes values, Instructions instructions)
{
    if (usesWidest(instructions))
        joinWidest(planes, width, values);
    else
        joinAny(planes, width, values);
}

} // namespace cairn::pack
