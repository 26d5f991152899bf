// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "support/testdir.h"

namespace cairn::test {

/// What torch.save writes for weights that drift a little at each step, with Adam's state for them.
std::string trainingFile(int step, std::size_t count = 4096);
/// `step_<n>.pt` for each step from 1, and a log in which the last is the best.
void writeTrainingRun(const TestDir& dir, const Path& run, int saves, std::size_t count = 4096);

} // namespace cairn::test
