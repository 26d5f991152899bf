// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/opener.h"

namespace cairn {

/// Gives each series of the run its evidence. The run is in order, and has its links. The saves are opened only if
/// `opensSaves`; without that, a series that rests on its contents stays unknown.
Result<> weighEvidence(const Opener& opener, RunData& data, bool opensSaves);

} // namespace cairn
