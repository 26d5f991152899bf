// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

// A checkpoint may hold several models: a generator and a discriminator, or weights and their moving average. Each is
// named by the keys that lead to its state dict, such as `model_state_dict`; "." is one that lies at the top.

struct Model {
    std::string name;
    /// Under the keys of its own state dict. They point into the contents.
    std::vector<std::pair<std::string, const Tensor*>> tensors;
};

std::vector<std::string> modelsIn(const Contents& contents);

/// Fails, listing the models, if the choice fits none or several; and if the weights are not all there as dense
/// tensors.
Result<Model> chooseModel(const Contents& contents, const ModelChoice& choice, const Path& checkpoint);

std::string withoutWrapperPrefixes(std::string_view key);

} // namespace cairn
