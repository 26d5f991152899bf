// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/kernels.h"

#include "formats/smallfloats.h"

#include <cmath>
#include <limits>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

// Each loop is written once, over a fixed number of lanes, and is inlined into a class for each set of instructions.
// The build forbids fusing a product with a sum, so the order and rounding of every operation are the same in all.

template <typename T>
std::span<const T> elementsOf(Chunk chunk)
{
    return {reinterpret_cast<const T*>(chunk.bytes.data()), chunk.bytes.size() / sizeof(T)};
}

template <typename Bits>
constexpr Bits withoutSign(Bits bits)
{
    return Bits(bits & (std::numeric_limits<Bits>::max() >> 1));
}

/// Calls `work` with the bits of infinity and of the usual NaN, as integers of the type's width.
template <typename Work>
void withSpecialBits(DType dtype, const Work& work)
{
    if (dtype == DType::Float16)
        work(std::uint16_t(0x7c00), std::uint16_t(0x7e00));
    else if (dtype == DType::BFloat16)
        work(std::uint16_t(0x7f80), std::uint16_t(0x7fc0));
    else if (dtype == DType::Float32)
        work(std::uint32_t(0x7f800000), std::uint32_t(0x7fc00000));
    else
        work(std::uint64_t(0x7ff0) << 48, std::uint64_t(0x7ff8) << 48);
}

template <typename Bits>
NonFinite countBeyond(std::span<const Bits> elements, Bits infinity)
{
    Bits largest = 0;
    for (const Bits bits : elements)
        largest = std::max(largest, withoutSign(bits));
    NonFinite found;
    for (const Bits bits : largest < infinity ? std::span<const Bits>() : elements) {
        found.nan += withoutSign(bits) > infinity ? 1 : 0;
        found.inf += withoutSign(bits) == infinity ? 1 : 0;
    }
    return found;
}

using ByteValues = std::array<float, 256>;

/// For a type of one byte.
const ByteValues& valuesOfBytes(DType dtype)
{
    static const auto tables = [] {
        std::array<ByteValues, std::size_t(DType::Float16)> all{};
        for (std::size_t type = 0; type < all.size(); ++type) {
            for (std::size_t code = 0; code < all[type].size() && sizeOf(DType(type)) == 1; ++code) {
                const auto byte = static_cast<char>(code);
                all[type][code] = float(elementValue(DType(type), &byte));
            }
        }
        return all;
    }();
    return tables.at(std::size_t(dtype));
}

NonFinite countInChunk(Chunk chunk)
{
    NonFinite found;
    if (!isFloating(chunk.dtype))
        return found;
    if (sizeOf(chunk.dtype) > 1) {
        withSpecialBits(componentOf(chunk.dtype), [&]<typename Bits>(Bits infinity, Bits) {
            found = countBeyond(elementsOf<Bits>(chunk), infinity);
        });
    } else if (chunk.dtype == DType::Float8E5M2) {
        found = countBeyond(elementsOf<std::uint8_t>(chunk), std::uint8_t(0x7c));
    } else { // the others have no infinity, and at most two codes for NaN
        const bool isFnuz = chunk.dtype == DType::Float8E4M3Fnuz || chunk.dtype == DType::Float8E5M2Fnuz;
        const std::uint8_t nan = isFnuz ? 0x80 : 0xff;
        const std::uint8_t ignored = chunk.dtype == DType::Float8E4M3 ? 0x80 : 0;
        std::uint32_t count = 0;
        for (const std::uint8_t code : elementsOf<std::uint8_t>(chunk))
            count += std::uint8_t(code | ignored) == nan ? 1 : 0;
        found.nan = count;
    }
    return found;
}

template <typename T, typename Real, typename Convert = std::identity>
void convert(Chunk chunk, Real* out, Convert valueOf = {})
{
    const std::span<const T> elements = elementsOf<T>(chunk);
    for (std::size_t i = 0; i < elements.size(); ++i)
        out[i] = Real(valueOf(elements[i]));
}

template <typename Real>
void widenChunk(Chunk chunk, Real* out)
{
    switch (componentOf(chunk.dtype)) {
    case DType::Int16:
        return convert<std::int16_t>(chunk, out);
    case DType::Int32:
        return convert<std::int32_t>(chunk, out);
    case DType::Int64:
        return convert<std::int64_t>(chunk, out);
    case DType::UInt16:
        return convert<std::uint16_t>(chunk, out);
    case DType::UInt32:
        return convert<std::uint32_t>(chunk, out);
    case DType::UInt64:
        return convert<std::uint64_t>(chunk, out);
    case DType::Float16:
        return convert<std::uint16_t>(chunk, out, [](std::uint16_t bits) { return fromFloat16(bits); });
    case DType::BFloat16:
        return convert<std::uint16_t>(chunk, out, [](std::uint16_t bits) { return fromBFloat16(bits); });
    case DType::Float32:
        return convert<float>(chunk, out);
    case DType::Float64:
        return convert<double>(chunk, out);
    default:
        return convert<std::uint8_t>(
            chunk, out, [&values = valuesOfBytes(chunk.dtype)](std::uint8_t code) { return values[code]; });
    }
}

void narrowValues(std::span<const double> values, DType dtype, char* out)
{
    const auto store = [&](auto round) {
        std::ranges::transform(values, reinterpret_cast<decltype(round(0.0))*>(out), round);
    };
    if (dtype == DType::Float16)
        store([](double value) { return toFloat16(float(value)); });
    else if (dtype == DType::BFloat16)
        store([](double value) { return toBFloat16(float(value)); });
    else if (dtype == DType::Float32)
        store([](double value) { return float(value); });
    else
        store([](double value) { return value; });
}

void replaceNans(DType dtype, std::span<char> bytes)
{
    withSpecialBits(dtype, [&]<typename Bits>(Bits infinity, Bits nan) {
        for (Bits& bits : std::span(reinterpret_cast<Bits*>(bytes.data()), bytes.size() / sizeof(Bits)))
            bits = withoutSign(bits) > infinity ? nan : bits;
    });
}

constexpr std::size_t laneCount = 16;

template <typename T>
using Lanes = std::array<T, laneCount>;

/// Calls `add(lane, index)` for each index below `count`.
template <typename Add>
void forEachInLanes(std::size_t count, const Add& add)
{
    std::size_t start = 0;
    for (; start + laneCount <= count; start += laneCount) {
#pragma GCC unroll 1 // unrolled first, it would not become one vector
        for (std::size_t lane = 0; lane < laneCount; ++lane)
            add(lane, start + lane);
    }
    for (std::size_t lane = 0; start + lane < count; ++lane)
        add(lane, start + lane);
}

template <typename T>
double totalOf(const Lanes<T>& lanes)
{
    double total = 0;
    for (const T part : lanes)
        total += part;
    return total;
}

void accumulateMoments(std::span<const double> values, Moments& total)
{
    Lanes<double> least;
    Lanes<double> greatest;
    Lanes<double> sum{};
    Lanes<double> squares{};
    least.fill(total.min);
    greatest.fill(total.max);
    forEachInLanes(values.size(), [&](std::size_t lane, std::size_t i) {
        const double value = values[i];
        least[lane] = std::min(least[lane], value);
        greatest[lane] = std::max(greatest[lane], value);
        sum[lane] += value;
        squares[lane] += value * value;
    });
    total.count += values.size();
    total.min = std::ranges::min(least);
    total.max = std::ranges::max(greatest);
    total.sum += totalOf(sum);
    total.sumOfSquares += totalOf(squares);
}

template <typename Real>
void accumulateSums(std::span<const Real> a, const Real* b, PairSums& total)
{
    Lanes<Real> largest{};
    Lanes<Real> distance{};
    Lanes<Real> normA{};
    Lanes<Real> normB{};
    Lanes<Real> dot{};
    forEachInLanes(a.size(), [&](std::size_t lane, std::size_t i) {
        const Real x = a[i];
        const Real y = b[i];
        const Real change = std::abs(y - x);
        largest[lane] = largest[lane] < change ? change : largest[lane];
        distance[lane] += change * change;
        normA[lane] += x * x;
        normB[lane] += y * y;
        dot[lane] += x * y;
    });
    total.squaredDistance += totalOf(distance);
    total.squaredNormA += totalOf(normA);
    total.squaredNormB += totalOf(normB);
    total.dot += totalOf(dot);
    total.maxAbs = std::isnan(total.squaredDistance) ? total.squaredDistance
                                                     : std::max(total.maxAbs, double(std::ranges::max(largest)));
}

/// `Instructions::run` compiles what it is given for its own set.
template <typename Instructions>
class KernelsFor final : public Kernels {
public:
    std::string_view name() const override { return Instructions::name; }

    NonFinite countNonFinite(Chunk chunk) const override
    {
        return Instructions::run([=] { return countInChunk(chunk); });
    }

    void widen(Chunk chunk, float* out) const override
    {
        Instructions::run([=] { widenChunk(chunk, out); });
    }

    void widen(Chunk chunk, double* out) const override
    {
        Instructions::run([=] { widenChunk(chunk, out); });
    }

    void narrow(std::span<const double> values, DType dtype, char* out) const override
    {
        Instructions::run([=] { narrowValues(values, componentOf(dtype), out); });
    }

    void unifyNans(DType dtype, std::span<char> bytes) const override
    {
        Instructions::run([=] { replaceNans(componentOf(dtype), bytes); });
    }

    void addMoments(std::span<const double> values, Moments& total) const override
    {
        Instructions::run([=, &total] { accumulateMoments(values, total); });
    }

    void addSums(std::span<const float> a, const float* b, PairSums& total) const override
    {
        Instructions::run([=, &total] { accumulateSums(a, b, total); });
    }

    void addSums(std::span<const double> a, const double* b, PairSums& total) const override
    {
        Instructions::run([=, &total] { accumulateSums(a, b, total); });
    }
};

/// What every processor of the architecture has.
struct Baseline {
    static constexpr std::string_view name = "the baseline vector instructions";

    template <typename Work>
    [[gnu::flatten]] static auto run(Work work)
    {
        return work();
    }
};

#ifdef __x86_64__
struct Avx2 {
    static constexpr std::string_view name = "AVX2";

    template <typename Work>
    [[gnu::flatten, gnu::target("avx2")]] static auto run(Work work)
    {
        return work();
    }
};

struct Avx512 {
    static constexpr std::string_view name = "AVX-512";

    template <typename Work>
    [[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] static auto run(Work work)
    {
        return work();
    }
};
#endif

template <typename Instructions>
const Kernels* kernelsFor()
{
    static const KernelsFor<Instructions> kernels;
    return &kernels;
}

} // namespace

const std::vector<const Kernels*>& availableKernels()
{
    static const std::vector<const Kernels*> all = [] {
        std::vector<const Kernels*> found;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
            && __builtin_cpu_supports("avx512vl"))
            found.push_back(kernelsFor<Avx512>());
        if (__builtin_cpu_supports("avx2"))
            found.push_back(kernelsFor<Avx2>());
#endif
        found.push_back(kernelsFor<Baseline>());
        return found;
    }();
    return all;
}

DType componentOf(DType dtype)
{
    constexpr std::array halves{DType::Float16, DType::Float32, DType::Float64};
    return isComplex(dtype) ? halves.at(std::size_t(dtype) - std::size_t(DType::Complex32)) : dtype;
}

} // namespace cairn
