// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/finding.h"

namespace cairn {

/// What the user can do about a finding, as a sentence. Empty if nothing needs doing.
std::string_view adviceFor(const Finding& finding);

} // namespace cairn
