// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/history.h"
#include "api/values/sample.h"
#include "base/bytesource.h"

namespace cairn {

/// Adds where the images, sounds and texts of a TensorBoard event file lie. On damage, those before it are added.
Result<> findEventSamples(ByteSource& source, std::vector<Sample>& samples, const Task& task);

/// W&B names its media by the count of calls to `log()`, and by a hash.
struct WandbMedia {
    std::map<std::int64_t, double> steps; ///< the trainer's own, for each count
    std::vector<std::string> files;       ///< in the order of logging, as "media/images/…"
};

Result<WandbMedia> readWandbMedia(ByteSource& source, const Task& task);

} // namespace cairn
