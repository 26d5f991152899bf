// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/pipeline.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t batchBytes = 512 * KiB; // it stays in the cache of the core that read it
constexpr std::size_t mostChunks = 256;
constexpr std::size_t alignment = 64;
constexpr std::size_t widestElement = 16;

} // namespace

struct BatchReader::Side {
    Side(Tensor source, const Task& task)
        : tensor(std::move(source))
        , reader(tensor, task)
    {
    }

    Tensor tensor;
    TensorReader reader;
};

BatchReader::BatchReader(std::span<const Operands> operands, std::size_t chunkElements, const Task& task)
    : m_operands(operands)
    , m_chunkElements(chunkElements)
    , m_task(task.quiet())
{
}

bool BatchReader::isWorthSharing() const
{
    std::uint64_t bytes = 0;
    return std::ranges::any_of(m_operands, [&](const Operands& o) { return (bytes += o.a->bytes()) > 4 * batchBytes; });
}

bool BatchReader::next(Batch& batch)
{
    if (!batch.buffer) { // NOLINTNEXTLINE(modernize-avoid-c-arrays)
        batch.buffer = std::make_unique_for_overwrite<char[]>(batchBytes + 2 * m_chunkElements * widestElement
                                                              + 2 * (mostChunks + 1) * alignment);
    }
    batch.chunks.clear();
    batch.bytes = 0;
    std::vector<Postponed> postponed;
    std::unique_lock lock(m_mutex);
    m_free = batch.buffer.get();
    while (batch.bytes < batchBytes && batch.chunks.size() < mostChunks && m_task.check()) {
        if (m_remaining > 0) {
            if (!batch.chunks.emplace_back(m_opened - 1, claim(batch, postponed)).second)
                m_remaining = 0;
        } else if (m_opened < m_operands.size()) {
            open(m_operands[m_opened++]);
        } else {
            break;
        }
    }
    if (batch.chunks.empty())
        return false;
    batch.number = m_batches++;
    lock.unlock();
    for (const auto& [side, first, room, chunk] : postponed) {
        auto& [index, chunks] = batch.chunks[chunk];
        if (Result<> read = side->reader.readAt(first, room); !read && chunks) {
            chunks = Failure(std::move(read.error()));
            const std::scoped_lock again(m_mutex);
            if (index == m_opened - 1)
                m_remaining = 0;
        }
    }
    return true;
}

void BatchReader::open(const Operands& operands)
{
    const auto& [a, b] = operands;
    const bool mayReorder =
        !b || (a->pieces.size() == 1 && b->pieces.size() == 1 && a->pieces[0].strides == b->pieces[0].strides);
    m_sides = {};
    for (std::size_t side = 0; side < (b ? 2U : 1U); ++side) {
        const Tensor& tensor = side == 0 ? *a : *b;
        m_sides[side] = std::make_shared<Side>(mayReorder ? inStorageOrder(tensor) : tensor, m_task);
    }
    m_remaining = a->elements();
}

Result<ChunkPair> BatchReader::claim(Batch& batch, std::vector<Postponed>& postponed)
{
    const std::uint64_t first = m_sides[0]->tensor.elements() - m_remaining;
    const std::uint64_t count = std::min<std::uint64_t>(m_remaining, m_chunkElements);
    m_remaining -= count;
    ChunkPair chunks{};
    for (std::size_t side = 0; side < 2 && m_sides[side]; ++side) {
        const MutableBytes room(m_free, count * sizeOf(m_sides[side]->tensor.dtype));
        m_free += (room.size() + alignment - 1) / alignment * alignment;
        batch.bytes += room.size();
        if (m_sides[side]->reader.allowsConcurrentReads())
            postponed.push_back({m_sides[side], first, room, batch.chunks.size()});
        else
            CAIRN_TRY(m_sides[side]->reader.read(room));
        chunks[side] = {m_sides[side]->tensor.dtype, room};
    }
    return chunks;
}

} // namespace cairn
