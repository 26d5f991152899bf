// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/torch.h"

namespace cairn::pickle {

/// Lists the tensors and values in a pickle under the keys that lead to them. What two paths reach is listed under
/// both, a cycle is cut where it closes, and a module is named as its `state_dict()` would be.
Result<Contents> listContents(const Pickle& pickle, const Container& container, Allowance& allowance, const Task& task);

} // namespace cairn::pickle
