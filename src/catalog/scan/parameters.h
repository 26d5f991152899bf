// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

/// The settings that a run was started with, from the first place that has any: a YAML or JSON file of them, MLflow's
/// `params/`, W&B's copy, those that were `logged`, or the arguments saved in a checkpoint folder. What cannot be read
/// is passed over.
std::vector<StoredValue> readParameters(FolderTree& tree, const Run& run, const Task& task,
                                        const std::vector<StoredValue>& logged = {});

/// Trainers save their access tokens among their arguments.
bool isSecret(const StoredValue& value);

} // namespace cairn
