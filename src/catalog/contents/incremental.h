// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <set>

namespace cairn {

struct Contents;

// An incremental file has `is_full` false, and in `model_state_dict` only the tensors that differ from those of the
// file that `base_checkpoint` names. Such files have no index or log, so only their contents tell them apart.

// One that Cairn wrote also has `base_digest`, which tells its base from another file of the same name.

inline constexpr std::string_view baseDigestKey = "base_digest";

/// The path of the base as the trainer stored it; nothing for a full file.
std::optional<std::string> storedBaseOf(const Contents& contents);
/// Of the tensors in `model_state_dict`.
Result<std::string> baseDigestOf(const Contents& base, const Task& task);

/// The files that a stored path may mean now that the run may have moved, the one beside `dependent` first.
std::vector<Path> findBases(FileSystem& fs, const Path& dependent, const std::string& stored);

enum class BaseCheck {
    Quick, ///< reads the tensors of a base only to choose among several
    Full,
};

/// Lays the tensors of a dependent file over those of its base, one level only, as the trainer's loader does.
/// A base that is missing, unreadable, wrong or doubtful goes in `problems`; a doubtful one as Refused.
Result<> addBaseTensors(FileSystem& fs, const Path& dependent, Contents& contents, const Task& task,
                        BaseCheck check = BaseCheck::Full);

/// How a full file becomes an incremental one.
struct Increment {
    std::string base;              ///< the path to store
    std::set<std::string> omitted; ///< keys of `model_state_dict`
    std::uint64_t savedBytes = 0;  ///< about
    std::string baseDigest;
};

/// Finds the tensors of `full` that are bit for bit those of `base`. Fails if the trainer's loader could not put the
/// two together again.
Result<Increment> incrementOver(const SourcePtr& full, const SourcePtr& base, Task& task);
Result<> writeIncrement(const SourcePtr& full, const Increment& increment, ByteSink& sink, Task& task);

/// Writes a full file that holds what the trainer's loader makes of the two. All else in `dependent` is kept as it is.
Result<> writeStandAlone(const SourcePtr& dependent, const SourcePtr& base, ByteSink& sink, Task& task);

} // namespace cairn
