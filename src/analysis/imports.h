// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/finding.h"
#include "formats/contents.h"

namespace cairn {

/// What Python would import and run to load these pickles. Calling a function that is not known to be plain data is
/// a warning. Merely needing a class, as a pickled model or config does, is a note. Files are named from `folder`.
std::vector<Finding> importFindings(const Contents& contents, const Path& folder);

} // namespace cairn
