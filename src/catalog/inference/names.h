// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// A counter this large is a date and a time.
inline constexpr std::int64_t smallestDate = 10'000'000'000'000;

/// What the name of a file or folder says about the checkpoint in it.
struct ParsedName {
    std::optional<std::int64_t> step;
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> counter; ///< `checkpoint-7` or `model_7`: a step or an epoch
    bool labelled = false;               ///< a word such as `step` or `checkpoint` says that the number counts training
    bool padded = false;                 ///< the counter has six digits or more, and begins with a zero
    bool stamped = false;                ///< a date or time follows the number
    Metrics metrics;
    std::string series; ///< the name with all of these blanked

    bool isNumbered() const { return step || epoch || counter; }
};

/// `stem` has no extension.
ParsedName parseName(std::string_view stem);

/// The kind of copy that an unnumbered name such as `best` or `model_final` announces.
std::optional<CheckpointKind> copyKindOf(std::string_view stem);

/// Whether an unlabelled number in this name is a step, as in `model_7` and `G_100`.
bool namesModel(std::string_view stem);
/// Whether the name is that of data, of a shard, or of one among several experiments: `batch_3`, `seed_2`.
bool namesSomethingElse(std::string_view stem);

/// Whether Accelerate gives this series of names to the parts of one save: `model_1`, `custom_checkpoint_0`.
bool numbersPartsOfASave(std::string_view series);

/// Folders that a run keeps its checkpoints in, such as `checkpoints/` and `weights/`.
bool isCheckpointContainer(std::string_view folderName);
/// Those, and other names that people give the link to where a run writes, such as `output`.
bool mayHoldOutput(std::string_view folderName);
/// Whether a file beside the weights holds what a trainer resumes with: optimizer, scheduler, scaler or random state.
bool namesTrainerState(std::string_view fileName);
/// Folders that a run keeps its logs in, such as `logs/` and `tb/`.
bool isLogContainer(std::string_view folderName);

} // namespace cairn
