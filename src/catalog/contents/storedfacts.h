// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scalar.h"
#include "catalog/contents/incremental.h"
#include "catalog/scan/foldertree.h"

#include <mutex>

namespace cairn {

struct Contents;

/// Opens a checkpoint with its trainer's state as one set of tensors. A file that cannot be opened goes in `problems`.
Result<Contents> openCheckpoint(FileSystem& fs, const Checkpoint& checkpoint, const Task& task,
                                BaseCheck check = BaseCheck::Full);

/// The same with the other ranks and networks of its save.
Result<Contents> openWholeSave(FileSystem& fs, const Checkpoint& checkpoint, const Task& task);

/// The damage that opening shows: unreadable files, and missing weights. Names files as validation does.
std::vector<Finding> structuralFindings(const Checkpoint& checkpoint, const Contents& contents);
bool holdsOptimizerState(const Contents& contents);

/// What a deep scan keeps of a checkpoint's contents.
struct StoredFacts {
    std::optional<std::int64_t> step;
    std::optional<double> epoch;
    Metrics metrics;
    std::vector<StoredValue> values; ///< those near the top, with scalar tensors among them
    std::vector<Finding> findings;
    Makeup makeup = Makeup::Unknown;
    std::string shapes; ///< a digest of the names and shapes of its weights; empty if there are none
    bool hasOptimizer = false;
    std::uint64_t optimizerBytes = 0;
    std::optional<std::string> storedBase; ///< of an incremental file
    std::vector<Path> bases;               ///< all that it may depend on, the likeliest first
    std::string weightsSample;             ///< differs only between different weights; empty if there are none

    const Scalar* value(std::string_view name) const;
};

/// Reads facts, and remembers them until a file changes. Any thread may call it.
class FactsCache {
public:
    /// Only a stop fails the call.
    Result<std::shared_ptr<const StoredFacts>> read(FileSystem& fs, const Checkpoint& checkpoint, const Task& task);
    /// Of every byte of its weights, whatever their names. Empty if they cannot be read.
    Result<std::string> weightsDigest(FileSystem& fs, const Checkpoint& checkpoint, const Task& task);

private:
    std::mutex m_mutex;
    std::map<std::string, std::string> m_digests; ///< by signature
    std::map<Path, std::pair<std::string, std::shared_ptr<const StoredFacts>>> m_known;
};

} // namespace cairn
