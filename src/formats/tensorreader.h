// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

/// Streams the elements of a dense tensor, row-major and little-endian, in bounded memory whatever its strides.
class TensorReader {
public:
    /// `tensor` must outlive the reader. A tensor that is not stored row-major is gathered `blockBytes` at a time.
    TensorReader(const Tensor& tensor, const Task& task, std::uint64_t blockBytes = 32 * MiB);

    /// Fills `out` with the next elements. It must hold a whole number of them, and no more than remain.
    Result<> read(MutableBytes out);

    /// Whether readAt() may be used instead of read(), by any number of threads at once.
    bool allowsConcurrentReads() const;
    /// Fills `out` with the elements from number `first` on.
    Result<> readAt(std::uint64_t first, MutableBytes out) const;

private:
    Result<> gatherBlock();

    const Tensor& m_tensor;
    Task m_task;
    std::uint64_t m_blockElements;
    bool m_direct;
    std::uint64_t m_next = 0; ///< the first element not yet fetched
    std::string m_block;
    std::size_t m_blockUsed = 0;
};

/// The same elements with the axes in the order of storage, for work that needs each element but not its index.
Tensor inStorageOrder(Tensor tensor);

/// The same elements, with axis `order[i]` as axis i.
Tensor transposed(Tensor tensor, const std::vector<std::size_t>& order);

/// The value of a dense, real tensor of one element.
std::optional<double> scalarValue(const Tensor& tensor);
/// The same as a boolean, a whole number or a fraction, by its dtype.
std::optional<Scalar> storedNumber(const Tensor& tensor);

} // namespace cairn
