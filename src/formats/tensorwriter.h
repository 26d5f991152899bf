// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

struct OutputTensor {
    std::string name;
    DType dtype = DType::Float32;
    Shape shape;
    std::optional<std::size_t> tiedTo; ///< an earlier tensor that is this very one
    /// Its elements, row-major. The source is read once, from front to back, in whole elements.
    std::function<SourcePtr()> open;

    std::uint64_t bytes() const { return checkedElements(shape).value_or(0) * sizeOf(dtype); }
};

/// The size of what writeTensors() writes, or a little more. Fails if the format cannot hold one of them.
Result<std::uint64_t> sizeOfTensorFile(const std::vector<OutputTensor>& tensors, TensorFormat format);

/// Writes a bare state dict, advancing `task` by its data. Safetensors has no ties, so there each name gets the data.
Result<> writeTensors(const std::vector<OutputTensor>& tensors, TensorFormat format, ByteSink& sink, Task& task);

} // namespace cairn
