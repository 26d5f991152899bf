// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

/// The values in a JSON document. A trainer's `log_history` is left out: it is a log, and is read as one.
Result<Contents> readJsonValues(const SourcePtr& source, const Task& task);

} // namespace cairn
