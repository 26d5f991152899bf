// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "api/values/sample.h"
#include "base/bytesource.h"

namespace cairn {

/// Adds where the images, sounds and texts of a TensorBoard event file lie. On damage, those before it are added.
Result<> findEventSamples(ByteSource& source, std::vector<Sample>& samples, const Task& task);

/// W&B names its media by the count of calls to `log()`. This gives the trainer's own step for each count.
Result<std::map<std::int64_t, double>> readWandbSteps(ByteSource& source, const Task& task);

} // namespace cairn
