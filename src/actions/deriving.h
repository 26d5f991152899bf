// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/planners.h"

namespace cairn {

// Plans that make new checkpoints from old ones. Like those of planners.h, they change nothing.

/// A checkpoint, and the run that it is in. That is a stand-in if `isLoose`.
struct Origin {
    std::shared_ptr<const Run> run;
    Checkpoint checkpoint;
    bool isLoose = false;
};

struct ExportOptions {
    Path folder;                        ///< absent or empty
    std::optional<TensorFormat> format; ///< by default safetensors for Hugging Face's models, and otherwise torch
    std::optional<DType> dtype;
    ModelChoice model;
    std::string name; ///< of the weights file, without its extension
    std::vector<Path> extras;
};

/// Its first item is the weights file.
Result<Plan> planExport(const Origin& origin, const ExportOptions& options, const std::string& device,
                        const PlanContext& context);

struct AverageOptions {
    Path file; ///< safetensors if it is named so
    std::optional<DType> dtype;
    ModelChoice model;
    // Either of these picks among the sound checkpoints of a run, in place of naming them.
    std::optional<std::size_t> best;
    std::optional<std::size_t> last;
    MetricChoice metric;
};

/// What `best` or `last` picks.
Result<std::vector<Origin>> pickForAverage(const std::shared_ptr<const Run>& run, const AverageOptions& options,
                                           const PlanContext& context);
/// Its first item is the new file, and it keeps the sources.
Result<Plan> planAverage(std::vector<Origin> origins, const AverageOptions& options, const std::string& device,
                         const PlanContext& context);

struct IncrementOptions {
    std::int64_t fullEvery = 10; ///< epochs
    bool force = false;          ///< include protected checkpoints
    bool permanent = false;
};

Result<Plan> planIncrements(const std::vector<Selection>& selections, const IncrementOptions& options,
                            const PlanContext& context);
Result<Plan> planStandAlone(const std::vector<Selection>& selections, bool permanent, const PlanContext& context);

struct RegisterOptions {
    Path registry; ///< its folder
    std::string model;
    std::string type;
    SuppliedMetrics metrics; ///< if there are none, those of the checkpoint
    std::optional<std::int64_t> epoch;
    std::optional<std::size_t> limit; ///< without it nothing is rotated out
    bool force = false;               ///< save whatever the score
    bool winsChance = false;          ///< the trainer's one save in five, which the caller draws
    bool permanent = false;
};

/// Those of a checkpoint's metrics that a registry scores, under the registry's names.
SuppliedMetrics metricsForRegistry(const Checkpoint& checkpoint);
/// `existing` is the model's run, if it has one. The first item is the new file, unless the rule skips it.
Result<Plan> planRegister(const Origin& origin, const Run* existing, const RegisterOptions& options,
                          const PlanContext& context);

struct PublishOptions {
    std::string model;   ///< by default the name of the run
    std::string project; ///< `project` or `entity/project`; by default that of the user's settings
};

Result<Plan> planPublish(const Origin& origin, const PublishOptions& options, const PlanContext& context);
/// Runs the plan's command, and explains how it failed.
Result<> upload(const Plan& plan, Task& task);

} // namespace cairn
