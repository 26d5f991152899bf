// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/entropy.h"

#include <algorithm>
#include <bit>

namespace cairn::pack {
namespace {

/// Squaring a mantissa doubles its logarithm, which brings out one more binary digit.
constexpr Cost logarithm(std::uint64_t number)
{
    auto result = Cost(std::bit_width(number) - 1);
    std::uint64_t mantissa = number << (30 - result);
    for (Cost unit = 1; unit < oneBit; unit *= 2) {
        mantissa = mantissa * mantissa >> 30;
        const auto digit = Cost(mantissa >> 31);
        result = 2 * result + digit;
        mantissa >>= digit;
    }
    return result;
}

constexpr auto timesLogarithm = [] {
    std::array<Cost, Histogram::mostSamples + 1> table{};
    for (Cost n = 1; n < table.size(); ++n)
        table[n] = n * logarithm(n);
    return table;
}();

} // namespace

Cost Histogram::costPerByte() const
{
    constexpr Cost biasPerSymbol = 185; // a sample underestimates by 1 / (2 ln 2) bits for each symbol that it meets
    Cost samples = 0;
    Cost saved = 0;
    Cost bias = 0;
    for (const std::uint16_t count : m_counts) {
        samples += count;
        saved += timesLogarithm[count];
        bias += count > 0 ? biasPerSymbol : 0;
    }
    return std::min((timesLogarithm[samples] - saved + bias) / std::max<Cost>(samples, 1), 8 * oneBit);
}

Cost sampleCost(const char* first, std::size_t count, std::size_t step)
{
    Histogram histogram;
    for (std::size_t i = 0, stride = Histogram::strideFor(count); i < count; i += stride)
        histogram.add(std::uint8_t(first[i * step]));
    return histogram.costPerByte();
}

} // namespace cairn::pack
