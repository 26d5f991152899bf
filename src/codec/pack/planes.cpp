// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/planes.h"

// Highway compiles this file once for each instruction set, and picks among them when the program runs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/pack/planes.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle)
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::pack::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Byte = std::uint8_t;

template <typename Vector>
Vector shiftedUp(Vector byte, Vector below)
{
    return hn::Or(hn::Add(byte, byte), hn::ShiftRight<7>(below));
}

template <typename Vector>
Vector shiftedDown(Vector byte, Vector above)
{
    return hn::Or(hn::ShiftRight<1>(byte), hn::ShiftLeft<7>(above));
}

/// These two take whole vectors of 2- and 4-byte values, and return how many values that was.
std::size_t splitVectors(const Byte* values, std::size_t count, std::size_t width, Byte* planes)
{
    const hn::ScalableTag<Byte> d;
    std::size_t i = 0;
    for (; width <= 4 && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        auto b0 = hn::Zero(d);
        auto b1 = b0;
        auto b2 = b0;
        auto b3 = b0;
        if (width == 2) {
            hn::LoadInterleaved2(d, values + 2 * i, b0, b1);
            b3 = b1;
        } else {
            hn::LoadInterleaved4(d, values + 4 * i, b0, b1, b2, b3);
            hn::StoreU(shiftedUp(b2, b1), d, planes + 2 * count + i);
            hn::StoreU(shiftedUp(b3, b2), d, planes + 3 * count + i);
        }
        hn::StoreU(shiftedUp(b0, b3), d, planes + i);
        hn::StoreU(shiftedUp(b1, b0), d, planes + count + i);
    }
    return i;
}

std::size_t joinVectors(const Planes& planes, std::size_t count, std::size_t width, Byte* values)
{
    const hn::ScalableTag<Byte> d;
    std::size_t i = 0;
    for (; width <= 4 && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto p0 = hn::LoadU(d, reinterpret_cast<const Byte*>(planes[0]) + i);
        const auto p1 = hn::LoadU(d, reinterpret_cast<const Byte*>(planes[1]) + i);
        if (width == 2) {
            hn::StoreInterleaved2(shiftedDown(p0, p1), shiftedDown(p1, p0), d, values + 2 * i);
            continue;
        }
        const auto p2 = hn::LoadU(d, reinterpret_cast<const Byte*>(planes[2]) + i);
        const auto p3 = hn::LoadU(d, reinterpret_cast<const Byte*>(planes[3]) + i);
        hn::StoreInterleaved4(shiftedDown(p0, p1), shiftedDown(p1, p2), shiftedDown(p2, p3), shiftedDown(p3, p0), d,
                              values + 4 * i);
    }
    return i;
}

} // namespace
} // namespace cairn::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::pack {

HWY_EXPORT(splitVectors);
HWY_EXPORT(joinVectors);

void splitPlanes(Bytes values, std::size_t width, char* planes)
{
    const auto* in = reinterpret_cast<const std::uint8_t*>(values.data());
    const std::size_t count = values.size() / width;
    std::size_t i = HWY_DYNAMIC_DISPATCH(splitVectors)(in, count, width, reinterpret_cast<std::uint8_t*>(planes));
    for (; i < count; ++i) {
        const std::uint8_t* value = in + i * width;
        for (std::size_t k = 0; k < width; ++k)
            planes[k * count + i] = char(value[k] << 1 | value[(k - 1) & (width - 1)] >> 7);
    }
}

void joinPlanes(const Planes& planes, std::size_t width, MutableBytes values)
{
    auto* out = reinterpret_cast<std::uint8_t*>(values.data());
    const std::size_t count = values.size() / width;
    for (std::size_t i = HWY_DYNAMIC_DISPATCH(joinVectors)(planes, count, width, out); i < count; ++i) {
        for (std::size_t k = 0; k < width; ++k)
            out[i * width + k] = std::uint8_t(std::uint8_t(planes[k][i]) >> 1 | planes[(k + 1) & (width - 1)][i] << 7);
    }
}

} // namespace cairn::pack
#endif
