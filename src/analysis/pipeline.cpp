// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/pipeline.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t batchBytes = 512 * KiB; // it stays in the cache of the core that read it
constexpr std::size_t mostChunks = 256;
constexpr std::size_t alignment = 64;
constexpr std::size_t widestElement = 16;

bool hasOneIndependentPiece(const Tensor& tensor)
{
    return tensor.pieces.size() == 1 && tensor.pieces[0].source->isIndependent();
}

/// Whether they have to be decoded in order, but need not wait for others.
bool suitOneThread(const Operands& operands)
{
    const auto& [a, b] = operands;
    if (a->bytes() < batchBytes / 4 || !hasOneIndependentPiece(*a) || (b && !hasOneIndependentPiece(*b)))
        return false;
    const auto isPlain = [](const Tensor& tensor) { return tensor.pieces[0].source->allowsConcurrentReads(); };
    return !isPlain(*a) || (b && !isPlain(*b));
}

std::uint64_t partsNeeded(std::uint64_t total, std::uint64_t part)
{
    return (total + part - 1) / part;
}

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
    batch.used = 0;
    std::vector<Postponed> postponed;
    if (!m_task.check())
        return false;
    if (batch.ownBatches > 0)
        ++batch.number;
    else if (!fillFromShared(batch, postponed))
        return false;
    if (batch.ownBatches > 0)
        fillFromOwn(batch, postponed);

    for (const auto& [side, first, room, chunk] : postponed) {
        auto& [index, chunks] = batch.chunks[chunk];
        if (Result<> read = side->reader.readAt(first, room); !read && chunks) {
            chunks = Failure(std::move(read.error()));
            batch.own.remaining = 0;
            const std::scoped_lock lock(m_mutex);
            if (index == m_shared.index)
                m_shared.remaining = 0;
        }
    }
    return true;
}

/// Either fills the batch, or gives it operands of its own.
bool BatchReader::fillFromShared(Batch& batch, std::vector<Postponed>& postponed)
{
    const std::scoped_lock lock(m_mutex);
    batch.number = m_batches;
    while (batch.bytes < batchBytes && batch.chunks.size() < mostChunks && m_task.check()) {
        if (m_shared.remaining > 0) {
            addChunk(m_shared, batch, postponed);
            continue;
        }
        if (m_opened == m_operands.size())
            break;
        if (!suitOneThread(m_operands[m_opened])) {
            m_shared = open(m_opened++);
            continue;
        }
        if (!batch.chunks.empty())
            break;
        batch.own = open(m_opened++);
        batch.ownBatches = partsNeeded(partsNeeded(batch.own.remaining, m_chunkElements), chunksPerBatch(batch.own));
        m_batches += batch.ownBatches;
        return true;
    }
    if (batch.chunks.empty())
        return false;
    ++m_batches;
    return true;
}

/// After a failure the numbers that were set aside go to empty batches.
void BatchReader::fillFromOwn(Batch& batch, std::vector<Postponed>& postponed) const
{
    while (batch.own.remaining > 0 && batch.chunks.size() < chunksPerBatch(batch.own))
        addChunk(batch.own, batch, postponed);
    if (--batch.ownBatches == 0)
        batch.own = {};
}

BatchReader::Cursor BatchReader::open(std::size_t index) const
{
    const auto& [a, b] = m_operands[index];
    const bool mayReorder =
        !b || (a->pieces.size() == 1 && b->pieces.size() == 1 && a->pieces[0].strides == b->pieces[0].strides);
    Cursor cursor{index, a->elements()};
    for (std::size_t side = 0; side < (b ? 2U : 1U); ++side) {
        const Tensor& tensor = side == 0 ? *a : *b;
        cursor.sides[side] = std::make_shared<Side>(mayReorder ? inStorageOrder(tensor) : tensor, m_task);
    }
    return cursor;
}

std::size_t BatchReader::chunksPerBatch(const Cursor& cursor) const
{
    const auto& [a, b] = m_operands[cursor.index];
    const std::uint64_t chunkBytes = m_chunkElements * (sizeOf(a->dtype) + (b ? sizeOf(b->dtype) : 0));
    return std::min<std::uint64_t>(partsNeeded(batchBytes, chunkBytes), mostChunks);
}

void BatchReader::addChunk(Cursor& cursor, Batch& batch, std::vector<Postponed>& postponed) const
{
    Result<ChunkPair> chunks = claim(cursor, batch, postponed);
    if (!chunks)
        cursor.remaining = 0;
    batch.chunks.emplace_back(cursor.index, std::move(chunks));
}

Result<ChunkPair> BatchReader::claim(Cursor& cursor, Batch& batch, std::vector<Postponed>& postponed) const
{
    const std::uint64_t first = cursor.sides[0]->tensor.elements() - cursor.remaining;
    const std::uint64_t count = std::min<std::uint64_t>(cursor.remaining, m_chunkElements);
    cursor.remaining -= count;
    ChunkPair chunks{};
    for (std::size_t i = 0; i < 2 && cursor.sides[i]; ++i) {
        const std::shared_ptr<Side>& side = cursor.sides[i];
        const MutableBytes room(batch.buffer.get() + batch.used, count * sizeOf(side->tensor.dtype));
        batch.used += partsNeeded(room.size(), alignment) * alignment;
        batch.bytes += room.size();
        if (side->reader.allowsConcurrentReads())
            postponed.push_back({side, first, room, batch.chunks.size()});
        else
            CAIRN_TRY(side->reader.read(room));
        chunks[i] = {side->tensor.dtype, room};
    }
    return chunks;
}

} // namespace cairn
