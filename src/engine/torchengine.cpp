// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/engine.h"

// Tensor's own methods only: the other ATen headers are slow to compile, and in LibTorch 1.13 Clang cannot parse
// them as C++20.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <torch/cuda.h>
#include <torch/version.h>

#include <cmath>

namespace cairn {
namespace {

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

class TorchCalculator final : public Calculator {
public:
    explicit TorchCalculator(const std::string& device)
        : m_id(device)
        , m_device(device)
    {
    }

    const std::string& device() const override { return m_id; }

    // A CPU works fastest on what fits its cache; a GPU needs enough to outweigh each launch.
    std::size_t chunkElements() const override { return m_device.is_cpu() ? 64 * KiB : 2 * MiB; }

    Result<NonFinite> countNonFinite(Chunk chunk) const override
    {
        return guarded<NonFinite>([&] {
            // A sum is ten times faster than isfinite(), and is finite only if every element is.
            const at::Tensor values = load(chunk);
            return std::isfinite(total(values)) ? NonFinite() : countEach(values);
        });
    }

    Result<Moments> moments(Chunk chunk) const override
    {
        return guarded<Moments>([&] {
            Moments result;
            at::Tensor values = load(chunk).to(at::kDouble);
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
        });
    }

    Result<std::vector<double>> histogram(Chunk chunk, double low, double high, int bins) const override
    {
        return guarded<std::vector<double>>([&] {
            const at::Tensor values = load(chunk).to(at::kDouble);
            const at::Tensor counts = values.masked_select(values.isfinite()).histc(bins, low, high).cpu();
            return std::vector(counts.data_ptr<double>(), counts.data_ptr<double>() + bins);
        });
    }

    Result<Difference> difference(Chunk a, Chunk b) const override
    {
        return guarded<Difference>([&] {
            at::Tensor x = load(a).to(at::kDouble);
            at::Tensor y = load(b).to(at::kDouble);
            if (isComplex(a.dtype) != isComplex(b.dtype)) {
                at::Tensor& real = isComplex(a.dtype) ? y : x;
                const at::Tensor pairs = real.new_zeros({real.numel(), 2});
                pairs.select(1, 0).copy_(real);
                real = pairs.flatten();
            }
            Difference result = measure(x, y);
            if (!std::isfinite(result.squaredDistance)) {
                const at::Tensor alike = x.isnan().logical_and(y.isnan()).logical_or(x.isinf().logical_and(x.eq(y)));
                result = measure(x.masked_fill(alike, 0), y.masked_fill(alike, 0));
            }
            // Large integers can differ by less than a double resolves.
            const bool wide = a.dtype == b.dtype && (a.dtype == DType::Int64 || a.dtype == DType::UInt64);
            result.equal = wide ? bits(a).equal(bits(b)) : result.maxAbs == 0;
            return result;
        });
    }

    Result<> mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const override
    {
        return guarded<void>([&] {
            at::Tensor sum = load(chunks[0]).to(at::kDouble);
            for (const Chunk chunk : chunks.subspan(1))
                sum = sum.add(load(chunk).to(at::kDouble));
            const at::ScalarType carrier = carrierOf(dtype);
            const at::Tensor result = sum.div(double(chunks.size())).to(carrier);
            at::from_blob(out.data(), {std::int64_t(out.size() / at::elementSize(carrier))}, at::TensorOptions(carrier))
                .copy_(result);
            return Result<>();
        });
    }

    template <typename T, typename Work>
    Result<T> guarded(const Work& work) const
    {
        try {
            const c10::InferenceMode noAutograd;
            return work();
        } catch (const std::exception& error) {
            const std::string_view why = error.what();
            return fail(ErrorKind::Engine, {}, "LibTorch failed on {}: {}", m_id, why.substr(0, why.find('\n')));
        }
    }

private:
    static Difference measure(const at::Tensor& x, const at::Tensor& y)
    {
        const at::Tensor delta = y.sub(x);
        return {true,
                delta.abs().max().item<double>(),
                sumOfProducts(delta, delta),
                sumOfProducts(x, x),
                sumOfProducts(y, y),
                sumOfProducts(x, y)};
    }

    at::Tensor bits(Chunk chunk) const
    {
        const at::ScalarType carrier = carrierOf(chunk.dtype);
        const auto count = std::int64_t(chunk.bytes.size() / at::elementSize(carrier));
        // LibTorch has no read-only view; nothing here works in place.
        return at::from_blob(const_cast<char*>(chunk.bytes.data()), {count}, at::TensorOptions(carrier)).to(m_device);
    }

    /// Widens what LibTorch 1.13 lacks, or cannot sum without overflow.
    at::Tensor load(Chunk chunk) const
    {
        at::Tensor raw = bits(chunk);
        if (isFloating(chunk.dtype) && sizeOf(chunk.dtype) == 1)
            return byteValues(chunk.dtype).index_select(0, raw.to(at::kLong));
        switch (chunk.dtype) {
        case DType::Bool:
            return raw.ne(0);
        case DType::UInt16:
        case DType::UInt32:
        case DType::UInt64:
            return raw.to(at::kDouble).add(raw.lt(0).to(at::kDouble), std::ldexp(1.0, 8 * int(sizeOf(chunk.dtype))));
        case DType::Float16:
        case DType::Complex32:
            return raw.to(at::kFloat);
        default:
            return raw;
        }
    }

    at::Tensor byteValues(DType dtype) const
    {
        std::vector<float> values(256);
        for (std::size_t code = 0; code < values.size(); ++code) {
            const auto byte = static_cast<char>(code);
            values[code] = static_cast<float>(elementValue(dtype, &byte));
        }
        return at::from_blob(values.data(), {std::ssize(values)}, at::TensorOptions(at::kFloat)).clone().to(m_device);
    }

    std::string m_id;
    at::Device m_device;
};

class TorchEngine final : public Engine {
public:
    TorchEngine()
        : m_info{TORCH_VERSION, {{"cpu", "CPU"}}}
    {
        at::set_num_threads(1); // chunks are too small to share out
        for (std::size_t i = 0; i < gpuCount(); ++i)
            m_info.devices.push_back({fmt::format("cuda:{}", i), fmt::format("CUDA GPU {}", i)});
    }

    const EngineInfo& info() const override { return m_info; }

    Result<std::unique_ptr<Calculator>> calculator(const std::string& device) const override
    {
        auto calculator = std::make_unique<TorchCalculator>(device);
        const float probe = 0; // finds a full GPU or a broken driver now, while another device can still be chosen
        CAIRN_TRY(calculator->countNonFinite({DType::Float32, {reinterpret_cast<const char*>(&probe), sizeof probe}}));
        return calculator;
    }

private:
    static std::size_t gpuCount()
    {
        try {
            return torch::cuda::device_count();
        } catch (const std::exception&) {
            return 0; // a CUDA build on a machine with no driver
        }
    }

    EngineInfo m_info;
};

} // namespace
} // namespace cairn

extern "C" __attribute__((visibility("default"))) const cairn::Engine* cairnEngine()
{
    static const cairn::TorchEngine engine;
    return &engine;
}
