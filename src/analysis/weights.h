// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/device.h"
#include "api/values/run.h"
#include "formats/models.h"
#include "formats/tensorwriter.h"

namespace cairn {

/// How to make a file of weights alone: one checkpoint's, or the mean of several.
struct WeightsRecipe {
    std::vector<Checkpoint> sources; ///< oldest first. The newest gives the order, the dtypes and the integer buffers.
    ModelChoice model;
    std::optional<DType> dtype; ///< for the real floats
    TensorFormat format = TensorFormat::Torch;
    Compute compute;
};

struct WeightsPreview {
    std::string model;
    Path file; ///< that holds them in the newest source
    std::size_t tensors = 0;
    std::uint64_t bytes = 0;
    std::vector<Notice> notes;
};

/// Fails as writing would, naming the first difference between the sources. It reads tensors only to see whether a cast
/// overflows.
Result<WeightsPreview> previewWeights(FileSystem& fs, const WeightsRecipe& recipe, Task& task);

/// In chunks, so that memory does not grow with the model. It fails if a source changes meanwhile.
Result<> writeWeights(FileSystem& fs, const WeightsRecipe& recipe, ByteSink& sink, Task& task);

} // namespace cairn
