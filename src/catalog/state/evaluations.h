// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

// The results of the user's own commands, in `.cairn/evaluations/`. Each has a file to itself, so that evaluations on
// several machines need no lock. docs/state.md describes them.

/// What one command made of one checkpoint while it had these weights.
struct EvaluationRecord {
    Path key;            ///< its stateKey()
    std::string command; ///< only a digest: a folder must not be able to suggest a command, or leak a secret in one
    std::string weights; ///< identityOf() it
    std::optional<std::int64_t> step;
    Metrics metrics;
    std::string error;
    std::string output; ///< the name of the folder that has its samples
    Timestamp time = 0;

    // These tell, without reading it all, that it still has those weights.
    std::string stamp; ///< stampOf() it
    std::string sample;
    Timestamp modified = 0;

    /// Cairn has cast those weights since. The scores stand while the checkpoint has the time in `modified`.
    bool wasCast = false;

    /// The stem of its file, and of its log.
    std::string name() const;
};

Path evaluationsFolder(const Path& run);
Path logOf(const Path& run, const EvaluationRecord& record);

/// Oldest first. Those that cannot be read go in `problems`.
std::vector<EvaluationRecord> readEvaluationRecords(FileSystem& fs, const Path& run, std::vector<Error>& problems);
Path fileOf(const Path& run, const EvaluationRecord& record);
std::string textOf(const EvaluationRecord& record);
Result<> writeEvaluationRecord(FileSystem& fs, const Path& run, const EvaluationRecord& record);

/// Changes with any write to the checkpoint's files, even one that puts their times back.
std::string stampOf(const Checkpoint& checkpoint);
/// A digest of all its weights, however it is stored. Where Cairn cannot read them all as numbers, of all its bytes.
Result<std::string> identityOf(FileSystem& fs, const Checkpoint& checkpoint, const Task& task);

} // namespace cairn
