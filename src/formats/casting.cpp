// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/casting.h"

#include "base/buffer.h"

#include "formats/smallfloats.h"
#include <algorithm>
#include <cmath>
#include <cstring>

namespace cairn {
namespace {

constexpr std::size_t elementsAtOnce = 16384;

/// Calls `work(elements, narrow, widen)` with the types of the cast.
template <typename Work>
void withTypes(Bytes bytes, DType from, DType to, const Work& work)
{
    const auto call = [&]<typename T>(std::span<const T> elements) {
        if (to == DType::BFloat16)
            work(
                elements, [](T value) { return toBFloat16(float(value)); },
                [](auto bits) { return fromBFloat16(bits); });
        else if (to == DType::Float16)
            work(
                elements, [](T value) { return toFloat16(float(value)); }, [](auto bits) { return fromFloat16(bits); });
        else
            work(elements, [](T value) { return float(value); }, std::identity());
    };
    if (from == DType::Float64)
        call(std::span(reinterpret_cast<const double*>(bytes.data()), bytes.size() / sizeof(double)));
    else
        call(std::span(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)));
}

class CastSource final : public ByteSource {
public:
    CastSource(SourcePtr source, DType from, DType to)
        : m_source(std::move(source))
        , m_from(from)
        , m_to(to)
    {
    }

    const Path& path() const override { return m_source->path(); }
    std::uint64_t size() const override { return m_source->size() / sizeOf(m_from) * sizeOf(m_to); }
    bool allowsConcurrentReads() override { return m_source->allowsConcurrentReads(); }
    Result<> verify(Task& task) override { return m_source->verify(task); }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        const std::size_t width = sizeOf(m_to);
        Buffer wideBuffer;
        Buffer narrowBuffer;
        while (!out.empty()) {
            const std::size_t skipped = offset % width;
            const std::size_t count = std::min((skipped + out.size() + width - 1) / width, elementsAtOnce);
            const MutableBytes wide = wideBuffer.room(count * sizeOf(m_from));
            const MutableBytes narrow = narrowBuffer.room(count * width);
            CAIRN_TRY(m_source->read(offset / width * sizeOf(m_from), wide));
            withTypes(wide, m_from, m_to, [&](auto elements, auto round, auto) {
                std::ranges::transform(elements, reinterpret_cast<decltype(round(0))*>(narrow.data()), round);
            });

            const std::size_t length = std::min(out.size(), narrow.size() - skipped);
            std::memcpy(out.data(), narrow.data() + skipped, length);
            out = out.subspan(length);
            offset += length;
        }
        return {};
    }

private:
    SourcePtr m_source;
    DType m_from;
    DType m_to;
};

} // namespace

bool narrows(DType from, DType to)
{
    const bool isWide = from == DType::Float32 || from == DType::Float64;
    return isWide && to >= DType::Float16 && to < from;
}

SourcePtr castSource(SourcePtr source, DType from, DType to)
{
    return std::make_shared<CastSource>(std::move(source), from, to);
}

Result<CastError> measureCast(ByteSource& source, DType from, DType to, const Task& task)
{
    CastError error;
    double squaredChange = 0;
    double squaredNorm = 0;
    const auto add = [&](auto elements, auto round, auto widen) {
        double largest = error.ofElement;
        double changes = 0;
        double norm = 0;
        for (const auto element : elements) {
            if (!std::isfinite(element))
                continue;
            const double size = std::abs(double(element));
            const double change = std::abs(double(widen(round(element))) - double(element));
            if (change > largest * size)
                largest = change / size;
            changes += change * change;
            norm += size * size;
        }
        error.ofElement = largest;
        squaredChange += changes;
        squaredNorm += norm;
    };
    Task quiet = task.quiet();
    CAIRN_TRY(forEachBlock(source, quiet, [&](Bytes block) {
        withTypes(block, from, to, add);
        return Result<>();
    }));
    error.overflows = std::isinf(error.ofElement);
    error.ofNorm = squaredNorm > 0 ? std::sqrt(squaredChange / squaredNorm) : 0;
    return error;
}

} // namespace cairn
