// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"
#include "journal/step.h"

namespace cairn {

// A step as the journal stores it, with paths relative to its run. docs/state.md describes it.

Json stepToJson(const Step& step, const Path& run);
/// `file` is for errors. A run may come from a stranger, so a path that leads out of it is one.
Result<Step> stepFromJson(const Json& json, const Path& run, const Path& file);

} // namespace cairn
