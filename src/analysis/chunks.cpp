// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/chunks.h"

#include <algorithm>
#include <numeric>

namespace cairn {

ChunkReader::ChunkReader(const Tensor& tensor, std::size_t chunkElements, Task& task)
    : m_reader(tensor, task)
    , m_dtype(tensor.dtype)
    , m_chunkElements(chunkElements)
    , m_remaining(tensor.elements())
    , m_task(task)
{
}

Result<Chunk> ChunkReader::next()
{
    const std::uint64_t count = std::min<std::uint64_t>(m_remaining, m_chunkElements);
    m_remaining -= count;
    m_buffer.resize(count * sizeOf(m_dtype));
    CAIRN_TRY(m_reader.read(m_buffer));
    CAIRN_TRY(m_task.advance(m_buffer.size()));
    return Chunk{m_dtype, m_buffer};
}

std::span<const Tensor> denseParts(const Tensor& tensor)
{
    if (tensor.kind == TensorKind::Dense)
        return {&tensor, 1};
    const bool allDense =
        std::ranges::all_of(tensor.parts, [](const Tensor& part) { return part.kind == TensorKind::Dense; });
    return allDense ? tensor.parts : std::span<const Tensor>();
}

std::vector<Tensor> separatePieces(const Tensor& tensor)
{
    const auto isSeparate = [](const TensorPiece& piece) {
        return piece.source->isIndependent() && !piece.source->allowsConcurrentReads();
    };
    std::vector<Tensor> pieces;
    if (tensor.pieces.size() < 2 || !std::ranges::all_of(tensor.pieces, isSeparate))
        return pieces;
    for (TensorPiece piece : tensor.pieces) {
        piece.origin.clear();
        pieces.push_back({.name = tensor.name, .dtype = tensor.dtype, .shape = piece.shape, .pieces = {piece}});
    }
    return pieces;
}

std::vector<std::size_t> readingOrder(const std::vector<Tensor>& tensors)
{
    std::vector<std::size_t> order(tensors.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
        return std::pair(tensors[i].position(), tensors[i].pieces.empty() ? 0 : tensors[i].pieces[0].offset);
    });
    return order;
}

} // namespace cairn
