// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/module.h"

// Tensor's own methods only: the other ATen headers are slow to compile, and in LibTorch 1.13 Clang cannot parse
// them as C++20.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/InferenceMode.h>
#include <torch/cuda.h>
#include <torch/version.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

namespace cairn {
namespace {

/// LibTorch's own allocator uses posix_memalign(), and before 2.38 glibc cannot fit such a block into the hole that the
/// last one left. With temporaries for every chunk, the heap would grow with the file.
class PlainAllocator final : public c10::Allocator {
public:
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 203
    c10::DataPtr allocate(std::size_t size) override { return aligned(size); }
    void copy_data(void* to, const void* from, std::size_t size) const override { std::memcpy(to, from, size); }
#else
    c10::DataPtr allocate(std::size_t size) const override { return aligned(size); }
#endif

private:
    static c10::DataPtr aligned(std::size_t size)
    {
        constexpr std::size_t alignment = 64;
        std::size_t room = size + alignment;
        void* block = ::operator new(room);
        void* data = block;
        return {std::align(alignment, size, data, room), block, [](void* old) { ::operator delete(old); }, at::kCPU};
    }
};

/// The LibTorch type that holds the bits of `dtype`, or of one half of a complex element.
at::ScalarType carrierOf(DType dtype)
{
    switch (dtype) {
    case DType::Int8:
        return at::kChar;
    case DType::Int16:
    case DType::UInt16:
        return at::kShort;
    case DType::Int32:
    case DType::UInt32:
        return at::kInt;
    case DType::Int64:
    case DType::UInt64:
        return at::kLong;
    case DType::Float16:
    case DType::Complex32:
        return at::kHalf;
    case DType::BFloat16:
        return at::kBFloat16;
    case DType::Float32:
    case DType::Complex64:
        return at::kFloat;
    case DType::Float64:
    case DType::Complex128:
        return at::kDouble;
    default:
        return at::kByte;
    }
}

at::Device deviceOf(int gpu)
{
    return gpu == noGpu ? at::Device(at::kCPU) : at::Device(at::kCUDA, at::DeviceIndex(gpu));
}

at::Tensor bitsOf(int gpu, Chunk chunk)
{
    const at::ScalarType carrier = carrierOf(chunk.dtype);
    const auto count = std::int64_t(chunk.bytes.size() / at::elementSize(carrier));
    // LibTorch has no read-only view; nothing here works in place on one.
    return at::from_blob(const_cast<char*>(chunk.bytes.data()), {count}, at::TensorOptions(carrier)).to(deviceOf(gpu));
}

at::Tensor byteValues(int gpu, DType dtype)
{
    std::vector<float> values(256);
    for (std::size_t code = 0; code < values.size(); ++code) {
        const auto byte = static_cast<char>(code);
        values[code] = static_cast<float>(elementValue(dtype, &byte));
    }
    return at::from_blob(values.data(), {std::ssize(values)}, at::TensorOptions(at::kFloat)).clone().to(deviceOf(gpu));
}

/// Widens what LibTorch 1.13 lacks, or cannot sum without overflow.
at::Tensor load(int gpu, Chunk chunk)
{
    at::Tensor raw = bitsOf(gpu, chunk);
    if (isFloating(chunk.dtype) && sizeOf(chunk.dtype) == 1)
        return byteValues(gpu, chunk.dtype).index_select(0, raw.to(at::kLong));
    switch (chunk.dtype) {
    case DType::Bool:
        return raw.ne(0);
    case DType::UInt16:
    case DType::UInt32:
    case DType::UInt64: {
        const at::Tensor low = raw.bitwise_and(2047); // the rest fits a double, so there is only one rounding
        const double wrap = std::ldexp(1.0, 8 * int(sizeOf(chunk.dtype)));
        return raw.sub(low).to(at::kDouble).add(raw.lt(0).to(at::kDouble), wrap).add(low.to(at::kDouble));
    }
    case DType::Float16:
    case DType::Complex32:
        return raw.to(at::kFloat);
    default:
        return raw;
    }
}

double total(const at::Tensor& values)
{
    return values.sum().item<double>();
}

double sumOfProducts(const at::Tensor& a, const at::Tensor& b)
{
    return total(a.mul(b)); // not at::dot, whose BLAS may start threads of its own
}

NonFinite countEach(const at::Tensor& values)
{
    return {std::uint64_t(values.isnan().sum().item<std::int64_t>()),
            std::uint64_t(values.isinf().sum().item<std::int64_t>())};
}

Difference differenceOfDoubles(const at::Tensor& x, const at::Tensor& y)
{
    const at::Tensor delta = y.sub(x);
    const auto maxAbs = delta.abs().max().item<double>();
    return {maxAbs == 0,        maxAbs, sumOfProducts(delta, delta), sumOfProducts(x, x), sumOfProducts(y, y),
            sumOfProducts(x, y)};
}

/// Several times faster than doubles, and good to about six digits. Null if a square could overflow or vanish.
std::optional<Difference> differenceOfFloats(const at::Tensor& x, const at::Tensor& y)
{
    const auto isSafe = [](double sum) { return sum > 1e-20 && sum < 1e30; };
    const double a = sumOfProducts(x, x);
    if (!isSafe(a))
        return std::nullopt;
    at::Tensor delta = y.sub(x);
    const auto [min, max] = delta.aminmax();
    const double maxAbs = std::max(-min.item<double>(), max.item<double>());
    const double distance = total(delta.mul_(delta));
    if (maxAbs == 0 && distance == 0)
        return Difference{true, 0, 0, a, a, a};
    const double b = sumOfProducts(y, y);
    if (!isSafe(b) || !isSafe(distance))
        return std::nullopt;
    // Where the two are alike, the law of cosines saves a pass and keeps the digits that tell the cosine from 1.
    return Difference{false, maxAbs, distance, a, b, distance < a / 4 ? (a + b - distance) / 2 : sumOfProducts(x, y)};
}

int countGpus()
{
    try {
        return int(torch::cuda::device_count());
    } catch (const std::exception&) {
        return 0; // a CUDA build on a machine with no driver
    }
}

class TorchEngine final : public Engine {
public:
    TorchEngine()
    {
        at::set_num_threads(1); // chunks are too small to share out
        c10::SetCPUAllocator(&m_allocator);
    }

    const char* version() const override { return TORCH_VERSION; }
    int gpuCount() const override { return countGpus(); }

    NonFinite countNonFinite(int gpu, Chunk chunk) const override
    {
        const c10::InferenceMode noAutograd;
        // A sum is ten times faster than isfinite(), and is finite only if every element is.
        const at::Tensor values = load(gpu, chunk);
        return std::isfinite(total(values)) ? NonFinite() : countEach(values);
    }

    Moments moments(int gpu, Chunk chunk) const override
    {
        const c10::InferenceMode noAutograd;
        Moments result;
        at::Tensor values = load(gpu, chunk).to(at::kDouble);
        result.sum = total(values);
        if (!std::isfinite(result.sum)) {
            result.nonFinite = countEach(values);
            values = values.masked_select(values.isfinite());
            result.sum = total(values);
        }
        result.count = values.numel();
        if (result.count > 0) {
            const auto [min, max] = values.aminmax();
            result.min = min.item<double>();
            result.max = max.item<double>();
            result.sumOfSquares = sumOfProducts(values, values);
        }
        return result;
    }

    void histogram(int gpu, Chunk chunk, double low, double high, std::span<double> counts) const override
    {
        const c10::InferenceMode noAutograd;
        const at::Tensor values = load(gpu, chunk).to(at::kDouble);
        at::from_blob(counts.data(), {std::ssize(counts)}, at::TensorOptions(at::kDouble))
            .copy_(values.masked_select(values.isfinite()).histc(std::ssize(counts), low, high));
    }

    Difference difference(int gpu, Chunk a, Chunk b) const override
    {
        const c10::InferenceMode noAutograd;
        at::Tensor x = load(gpu, a);
        at::Tensor y = load(gpu, b);
        const auto fitsFloat = [](DType dtype) { return isFloating(dtype) && dtype <= DType::Float32; };
        if (fitsFloat(a.dtype) && fitsFloat(b.dtype)) {
            if (const auto quick = differenceOfFloats(x.to(at::kFloat), y.to(at::kFloat)))
                return *quick;
        }
        x = x.to(at::kDouble);
        y = y.to(at::kDouble);
        if (isComplex(a.dtype) != isComplex(b.dtype)) {
            at::Tensor& real = isComplex(a.dtype) ? y : x;
            const at::Tensor pairs = real.new_zeros({real.numel(), 2});
            pairs.select(1, 0).copy_(real);
            real = pairs.flatten();
        }
        Difference result = differenceOfDoubles(x, y);
        if (!std::isfinite(result.squaredDistance)) {
            const at::Tensor alike = x.isnan().logical_and(y.isnan()).logical_or(x.isinf().logical_and(x.eq(y)));
            result = differenceOfDoubles(x.masked_fill(alike, 0), y.masked_fill(alike, 0));
        }
        // Large integers can differ by less than a double resolves.
        if (a.dtype == b.dtype && (a.dtype == DType::Int64 || a.dtype == DType::UInt64))
            result.equal = std::ranges::equal(a.bytes, b.bytes);
        return result;
    }

    void mean(int gpu, std::span<const Chunk> chunks, DType dtype, std::span<char> out) const override
    {
        const c10::InferenceMode noAutograd;
        at::Tensor sum = load(gpu, chunks[0]).to(at::kDouble);
        for (const Chunk chunk : chunks.subspan(1))
            sum = sum.add(load(gpu, chunk).to(at::kDouble));
        const at::ScalarType carrier = carrierOf(dtype);
        // Some versions of LibTorch round a double to 16 bits by way of a float, and others at once.
        const at::Tensor mean = sum.div(double(chunks.size())).to(carrier == at::kDouble ? at::kDouble : at::kFloat);
        at::from_blob(out.data(), {std::int64_t(out.size() / at::elementSize(carrier))}, at::TensorOptions(carrier))
            .copy_(mean.to(carrier));
    }

private:
    PlainAllocator m_allocator;
};

} // namespace
} // namespace cairn

extern "C" __attribute__((visibility("default"))) const cairn::Engine* cairnEngine()
{
    static cairn::TorchEngine engine;
    return &engine;
}
