// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/planes.h"

#include "base/bytereader.h"

#include <bit>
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

template <typename T, std::size_t... K>
[[gnu::always_inline]] inline void split(Bytes values, char* planes, std::index_sequence<K...>)
{
    const char* const in = values.data();
    const std::size_t count = values.size() / sizeof(T);
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
        const T value = std::rotl(loadLittleAt<T>(in + i * sizeof(T)), 1);
        ((planes[K * count + i] = char(value >> 8 * K)), ...);
    }
}

template <typename T, std::size_t... K>
[[gnu::always_inline]] inline void join(const PlaneStarts& planes, MutableBytes values, std::index_sequence<K...>)
{
    const std::array from{planes[K]...};
    char* const out = values.data();
    const std::size_t count = values.size() / sizeof(T);
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
        storeLittleAt(out + i * sizeof(T), std::rotr(T(((T(std::uint8_t(from[K][i])) << 8 * K) | ...)), 1));
}

[[gnu::always_inline]] inline void splitAny(Bytes values, std::size_t width, char* planes)
{
    if (width == 2)
        split<std::uint16_t>(values, planes, std::make_index_sequence<2>());
    else if (width == 4)
        split<std::uint32_t>(values, planes, std::make_index_sequence<4>());
    else
        split<std::uint64_t>(values, planes, std::make_index_sequence<8>());
}

[[gnu::always_inline]] inline void joinAny(const PlaneStarts& planes, std::size_t width, MutableBytes values)
{
    if (width == 2)
        join<std::uint16_t>(planes, values, std::make_index_sequence<2>());
    else if (width == 4)
        join<std::uint32_t>(planes, values, std::make_index_sequence<4>());
    else
        join<std::uint64_t>(planes, values, std::make_index_sequence<8>());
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
