// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/pack/cutting.h"

#include <algorithm>

namespace cairn::pack {
namespace {

constexpr std::uint64_t chunkSize = 256 * KiB; // with its planes and its output, it fits a core's cache
constexpr std::uint64_t smallestTensor = KiB;  // anything smaller does not pay for its chunk
constexpr std::uint64_t smallestGuess = 16 * KiB;

struct Guess {
    Values values;
    std::uint64_t lead = 0; ///< bytes before the first whole value
};

/// In floats one byte of each value, with the exponent, is far more regular than the others.
Guess guessValues(Bytes sample)
{
    std::array<Cost, 4> costs{};
    for (std::size_t lane = 0; lane < costs.size(); ++lane)
        costs[lane] = sampleCost(&sample[lane], sample.size() / costs.size(), costs.size());
    const auto exponent = std::size_t(std::ranges::min_element(costs) - costs.begin());
    const auto isNoisier = [&](std::size_t after) { return costs[(exponent + after) % 4] > costs[exponent] + oneBit; };
    if (!isNoisier(3) || costs[(exponent + 3) % 4] < 7 * oneBit)
        return {};
    return isNoisier(2) ? Guess{{true, 4, 23}, (exponent + 1) % 4} : Guess{{true, 2, 7}, (exponent + 1) % 2};
}

class Cutter {
public:
    Cutter(ByteSource& input, const ByteSource* base, const Task& task)
        : m_input(input)
        , m_base(base)
        , m_task(task)
    {
    }

    Result<> addTensor(Region tensor)
    {
        const std::uint64_t width = tensor.values.width;
        const std::uint64_t covered = (std::max(m_end, tensor.offset) - tensor.offset + width - 1) / width * width;
        if (tensor.size < covered + smallestTensor || !requireRange(m_input, tensor.offset, tensor.size))
            return {};
        if (tensor.baseOffset && (!m_base || !requireRange(*m_base, *tensor.baseOffset, tensor.size)))
            tensor.baseOffset.reset();
        CAIRN_TRY(addGapUpTo(tensor.offset + covered));
        for (std::uint64_t at = covered, end = tensor.size / width * width; at < end; at += chunkSize)
            add(std::min(chunkSize, end - at), tensor.values,
                tensor.baseOffset ? std::optional(*tensor.baseOffset + at) : std::nullopt);
        return {};
    }

    Result<> addGapUpTo(std::uint64_t end)
    {
        while (m_end < end) {
            CAIRN_TRY(m_task.check());
            const std::uint64_t size = std::min(chunkSize, end - m_end);
            const Guess guess = size < smallestGuess
                                    ? Guess()
                                    : guessValues(CAIRN_TRY(m_input.readString(m_end + size / 8 * 4, 4 * KiB)));
            if (guess.lead > 0)
                add(guess.lead, {}, {});
            add((size - guess.lead) / guess.values.width * guess.values.width, guess.values, {});
        }
        return {};
    }

    std::vector<Region> chunks;

private:
    void add(std::uint64_t size, Values values, std::optional<std::uint64_t> baseOffset)
    {
        if (!baseOffset && m_base && m_base->size() == m_input.size())
            baseOffset = m_end;
        chunks.push_back({m_end, size, values, baseOffset});
        m_end += size;
    }

    ByteSource& m_input;
    const ByteSource* m_base;
    const Task& m_task;
    std::uint64_t m_end = 0;
};

} // namespace

Result<std::vector<Region>> cutIntoChunks(ByteSource& input, std::vector<Region> tensors, const ByteSource* base,
                                          const Task& task)
{
    std::ranges::stable_sort(tensors, [](const Region& a, const Region& b) {
        return std::tie(a.offset, b.size) < std::tie(b.offset, a.size);
    });
    Cutter cutter(input, base, task);
    for (const Region& tensor : tensors)
        CAIRN_TRY(cutter.addTensor(tensor));
    CAIRN_TRY(cutter.addGapUpTo(input.size()));
    return std::move(cutter.chunks);
}

} // namespace cairn::pack
