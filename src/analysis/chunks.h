// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "engine/engine.h"
#include "formats/tensorreader.h"

namespace cairn {

/// Cuts a dense tensor into chunks for the engine, so that memory does not grow with the tensor.
class ChunkReader {
public:
    /// `tensor` must outlive the reader.
    ChunkReader(const Tensor& tensor, std::size_t chunkElements, Task& task);

    bool atEnd() const { return m_remaining == 0; }
    /// Advances the task. The chunk lasts until the next call.
    Result<Chunk> next();

private:
    TensorReader m_reader;
    DType m_dtype;
    std::size_t m_chunkElements;
    std::uint64_t m_remaining;
    Task& m_task;
    std::vector<char> m_buffer;
};

/// The dense tensors that hold the data of `tensor`: itself, its parts, or none for a placeholder.
std::span<const Tensor> denseParts(const Tensor& tensor);

/// Each piece of a tensor that is compressed in several, as a tensor that a thread can decode by itself. None for any
/// other tensor. For work that needs each element but not its index.
std::vector<Tensor> separatePieces(const Tensor& tensor);

/// The indices of `tensors` in the order in which their data is stored.
std::vector<std::size_t> readingOrder(const std::vector<Tensor>& tensors);

} // namespace cairn
