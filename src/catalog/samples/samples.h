// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "api/values/sample.h"

namespace cairn {

/// From the run's TensorBoard events, its W&B media, its folders and its evaluations. There is at most one for each tag
/// at each step.
Result<SampleList> findSamples(FileSystem& fs, const RunData& data, const Task& task);

} // namespace cairn
