// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/builtinengine.h"

#include <cmath>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::size_t blockElements = 1024; // widened, they stay in the first cache; and a float can sum so many

/// Room for a block of complex elements.
template <typename Real>
struct alignas(64) Widened {
    std::array<Real, 2 * blockElements> values;
};

std::size_t elementsIn(Chunk chunk)
{
    return chunk.bytes.size() / sizeOf(chunk.dtype);
}

std::size_t valuesIn(Chunk chunk)
{
    return chunk.bytes.size() / sizeOf(componentOf(chunk.dtype));
}

Chunk blockAt(Chunk chunk, std::size_t first)
{
    const std::span<const char> rest = chunk.bytes.subspan(first * sizeOf(chunk.dtype));
    return {chunk.dtype, rest.first(std::min(rest.size(), blockElements * sizeOf(chunk.dtype)))};
}

std::span<double> asDoubles(const Kernels& kernels, Chunk block, Widened<double>& room)
{
    kernels.widen(block, room.values.data());
    return {room.values.data(), valuesIn(block)};
}

std::span<const float> asFloats(const Kernels& kernels, Chunk block, Widened<float>& room)
{
    if (block.dtype == DType::Float32)
        return {reinterpret_cast<const float*>(block.bytes.data()), valuesIn(block)};
    kernels.widen(block, room.values.data());
    return {room.values.data(), valuesIn(block)};
}

/// Gives real values an imaginary part of zero, in the room that follows them.
std::span<double> asComplex(std::span<double> reals)
{
    const std::span<double> pairs(reals.data(), 2 * reals.size());
    for (std::size_t i = reals.size(); i-- > 0;) {
        pairs[2 * i] = reals[i];
        pairs[2 * i + 1] = 0;
    }
    return pairs;
}

void zeroWhereAlikeAndNotFinite(std::span<double> x, std::span<double> y)
{
    for (std::size_t i = 0; i < x.size(); ++i) {
        const bool areNan = std::isnan(x[i]) && std::isnan(y[i]);
        if (areNan || (std::isinf(x[i]) && x[i] == y[i]))
            x[i] = y[i] = 0;
    }
}

bool hasAny(NonFinite found)
{
    return found.nan + found.inf > 0;
}

} // namespace

NonFinite BuiltinEngine::countNonFinite(int, Chunk chunk) const
{
    return m_kernels.countNonFinite(chunk);
}

Moments BuiltinEngine::moments(int, Chunk chunk) const
{
    Moments total{.nonFinite = m_kernels.countNonFinite(chunk)};
    Widened<double> room;
    for (std::size_t first = 0; first < elementsIn(chunk); first += blockElements) {
        std::span<double> values = asDoubles(m_kernels, blockAt(chunk, first), room);
        if (hasAny(total.nonFinite)) {
            const auto dropped = std::ranges::remove_if(values, [](double value) { return !std::isfinite(value); });
            values = values.first(values.size() - dropped.size());
        }
        m_kernels.addMoments(values, total);
    }
    return total;
}

void BuiltinEngine::histogram(int, Chunk chunk, double low, double high, std::span<double> counts) const
{
    std::ranges::fill(counts, 0);
    const auto bins = double(counts.size());
    Widened<double> room;
    for (std::size_t first = 0; first < elementsIn(chunk); first += blockElements) {
        for (const double value : asDoubles(m_kernels, blockAt(chunk, first), room)) {
            if (value >= low && value <= high)
                ++counts[std::size_t(std::min((value - low) * bins / (high - low), bins - 1))];
        }
    }
}

/// Good to about six digits. Null if a square could overflow or vanish, or a value is not finite.
std::optional<Difference> BuiltinEngine::differenceOfFloats(Chunk a, Chunk b) const
{
    PairSums sums;
    Widened<float> roomA;
    Widened<float> roomB;
    for (std::size_t first = 0; first < elementsIn(a); first += blockElements)
        m_kernels.addSums(asFloats(m_kernels, blockAt(a, first), roomA),
                          asFloats(m_kernels, blockAt(b, first), roomB).data(), sums);

    const auto isSafe = [](double sum) { return sum > 1e-20 && sum < 1e30; };
    const auto [maxAbs, distance, normA, normB, dot] = sums;
    if (!isSafe(normA) || !isSafe(normB) || (maxAbs != 0 && !isSafe(distance)))
        return std::nullopt;
    // Where the two are alike, the law of cosines keeps the digits that tell the cosine from 1.
    return Difference{maxAbs == 0, maxAbs, distance,
                      normA,       normB,  distance < normA / 4 ? (normA + normB - distance) / 2 : dot};
}

Difference BuiltinEngine::differenceOfDoubles(Chunk a, Chunk b) const
{
    const bool mayShareNonFinite = hasAny(m_kernels.countNonFinite(a));
    PairSums sums;
    Widened<double> roomA;
    Widened<double> roomB;
    for (std::size_t first = 0; first < elementsIn(a); first += blockElements) {
        std::span<double> x = asDoubles(m_kernels, blockAt(a, first), roomA);
        std::span<double> y = asDoubles(m_kernels, blockAt(b, first), roomB);
        if (x.size() < y.size())
            x = asComplex(x);
        else if (y.size() < x.size())
            y = asComplex(y);
        if (mayShareNonFinite)
            zeroWhereAlikeAndNotFinite(x, y);
        m_kernels.addSums(x, y.data(), sums);
    }
    return {sums.maxAbs == 0, sums.maxAbs, sums.squaredDistance, sums.squaredNormA, sums.squaredNormB, sums.dot};
}

Difference BuiltinEngine::difference(int, Chunk a, Chunk b) const
{
    const auto fitsFloat = [](DType dtype) { return isFloating(dtype) && dtype <= DType::Float32; };
    if (const auto quick = fitsFloat(a.dtype) && fitsFloat(b.dtype) ? differenceOfFloats(a, b) : std::nullopt)
        return *quick;
    Difference result = differenceOfDoubles(a, b);
    // Large integers can differ by less than a double resolves.
    if (a.dtype == b.dtype && (a.dtype == DType::Int64 || a.dtype == DType::UInt64))
        result.equal = std::ranges::equal(a.bytes, b.bytes);
    return result;
}

void BuiltinEngine::mean(int, std::span<const Chunk> chunks, DType dtype, std::span<char> out) const
{
    Widened<double> sumRoom;
    Widened<double> termRoom;
    for (std::size_t first = 0; first < elementsIn(chunks[0]); first += blockElements) {
        const std::span<double> sum = asDoubles(m_kernels, blockAt(chunks[0], first), sumRoom);
        for (const Chunk chunk : chunks.subspan(1))
            std::ranges::transform(sum, asDoubles(m_kernels, blockAt(chunk, first), termRoom), sum.begin(),
                                   std::plus());
        for (double& value : chunks.size() > 1 ? sum : std::span<double>())
            value /= double(chunks.size());
        m_kernels.narrow(sum, dtype, &out[first * sizeOf(dtype)]);
    }
}

} // namespace cairn
