// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// Where experiments or folds share a run, the history has `vit_log/val_loss` or `fold1/val_loss` for each. A series
/// that is named for one of them keeps only that one's metrics, and gets them under their plain names too.
void giveSeriesTheirOwnScores(Run& run);

} // namespace cairn
