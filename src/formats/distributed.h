// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/allowance.h"

namespace cairn {

/// Opens one of the data files that the metadata names. It is asked once for each.
using DataFileOpener = std::function<Result<SourcePtr>(const std::string& name)>;

/// Reads a torch.distributed.checkpoint folder from its `.metadata`. Each tensor is put together from the chunks of
/// all ranks, under the key path that it had when saved. A data file that is missing or damaged goes in `problems`.
/// It admits each file to `allowance`.
Result<Contents> readDistributed(const SourcePtr& metadata, const DataFileOpener& open, Allowance& allowance,
                                 const Task& task);

} // namespace cairn
