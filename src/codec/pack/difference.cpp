// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/difference.h"

#include "base/bytereader.h"

#include <bit>

namespace cairn::pack {
namespace {

template <typename T>
struct Coder {
    static constexpr unsigned bits = 8 * sizeof(T);
    static constexpr T top = T(T(1) << (bits - 1));

    struct Coded {
        std::uint8_t symbol;
        unsigned length;
        std::uint64_t rest; ///< the bits below the leading one
    };

    const char* base;
    std::size_t count;
    unsigned shift;

    static T allIf(unsigned bit) { return T(0U - bit); }
    /// Floats as integers of the same order, so that close values differ by little even across an exponent.
    static T ordered(T value) { return T(value ^ (allIf(value >> (bits - 1)) | top)); }
    static T unordered(T value) { return T(value ^ (T(~allIf(value >> (bits - 1))) | top)); }

    /// An update is about as large whatever the weight, so it takes fewer bits the larger the exponent is.
    unsigned exponentOf(T value) const { return unsigned(value & (top - 1)) >> shift; }

    Coded code(const char* values, std::size_t i) const
    {
        const T before = loadLittleAt<T>(base + i * sizeof(T));
        const auto difference = T(ordered(loadLittleAt<T>(values + i * sizeof(T))) - ordered(before));
        const std::uint64_t zigzag = T(T(difference << 1) ^ allIf(difference >> (bits - 1)));
        const auto length = unsigned(std::bit_width(zigzag | 1) - 1);
        return {std::uint8_t(length + unsigned(zigzag != 0) + exponentOf(before)), length,
                zigzag & ((1ULL << length) - 1)};
    }

    Cost cost(const char* values) const
    {
        Histogram symbols;
        Cost streamed = 0;
        Cost samples = 0;
        for (std::size_t i = 0, stride = Histogram::strideFor(count); i < count; i += stride, ++samples) {
            const Coded coded = code(values, i);
            symbols.add(coded.symbol);
            streamed += coded.length * oneBit;
        }
        return symbols.costPerByte() + streamed / std::max<Cost>(samples, 1);
    }

    std::size_t encode(const char* values, char* symbols, char* stream) const
    {
        const Coder self = *this; // which the writes cannot alias
        char* at = stream;
        std::uint64_t pending = 0;
        unsigned held = 0;
        for (std::size_t i = 0; i < self.count; ++i) {
            const Coded coded = self.code(values, i);
            symbols[i] = char(coded.symbol);
            pending |= coded.rest << held;
            held += coded.length;
            storeLittleAt(at, pending);
            at += held / 8;
            pending >>= held & ~7U;
            held %= 8;
        }
        return std::size_t(at - stream) + (held > 0 ? 1 : 0);
    }

    bool decode(const char* symbols, Bytes stream, char* values) const
    {
        const Coder self = *this;
        std::size_t position = 0;
        for (std::size_t i = 0; i < self.count; ++i) {
            const T before = loadLittleAt<T>(self.base + i * sizeof(T));
            const unsigned width = std::uint8_t(std::uint8_t(symbols[i]) - self.exponentOf(before));
            if (width > bits || position / 8 > stream.size())
                return false;
            const std::uint64_t leading = (1ULL << width) >> 1;
            const unsigned isChanged = width > 0 ? 1 : 0;
            const std::uint64_t word = loadLittleAt<std::uint64_t>(stream.data() + position / 8) >> (position % 8);
            const auto zigzag = T(leading | (word & (leading - isChanged)));
            position += width - isChanged;
            const T value = unordered(T(ordered(before) + T(T(zigzag >> 1) ^ allIf(zigzag & 1))));
            storeLittleAt(values + i * sizeof(T), value);
        }
        return (position + 7) / 8 == stream.size();
    }
};

template <typename Call>
auto withCoder(const Difference& d, Call call)
{
    const std::size_t count = d.base.size() / d.width;
    return d.width == 2 ? call(Coder<std::uint16_t>{d.base.data(), count, d.shift})
                        : call(Coder<std::uint32_t>{d.base.data(), count, d.shift});
}

} // namespace

Cost Difference::cost(Bytes values) const
{
    return withCoder(*this, [&](const auto& coder) { return coder.cost(values.data()); });
}

std::size_t Difference::encode(Bytes values, char* symbols, char* stream) const
{
    return withCoder(*this, [&](const auto& coder) { return coder.encode(values.data(), symbols, stream); });
}

bool Difference::decode(const char* symbols, Bytes stream, MutableBytes values) const
{
    return withCoder(*this, [&](const auto& coder) { return coder.decode(symbols, stream, values.data()); });
}

} // namespace cairn::pack
