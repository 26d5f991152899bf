// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/step.h"

namespace cairn {

// Writes new files under a temporary name. On success they are synced, and have been read back and matched.
// On failure `staged` may hold a part, which the caller removes.

Path stagingFolder(const Path& run);

/// Creates `folder` and its missing parents, each no more open than its namesake at the end of `like`.
Result<> makeFoldersLike(FileSystem& fs, const Path& folder, const Path& like);
/// As moveDurably(). The folders that it makes on the way are as private as those that the thing leaves.
Result<> moveInto(FileSystem& fs, const Path& from, const Path& to);

/// Creates and syncs a file with the attributes of `like`. It alone reads nothing back.
Result<> writeDurably(FileSystem& fs, const Path& path, const FileInfo& like,
                      const std::function<Result<>(WritableFile&)>& produce);
/// Turns what reading back showed into the refusal to go on with `original`.
Result<> requireMatch(const Path& original, const Result<bool>& same);

/// Builds the copy that an install step describes, and returns its digestOfTree().
Result<std::string> stageCopy(FileSystem& fs, const Step& step, const Path& staged, Task& task);

Result<std::string> stageBuilt(FileSystem& fs, const InstallStep& step, const Path& staged,
                               const InstallStep::StagedPlaces& others, Task& task);

/// Both keep the permissions and modification time of `from`.
Result<> stageCompressed(FileSystem& fs, const Path& from, const Path& staged, int level, Task& task);
Result<> stageUnwrapped(FileSystem& fs, const Path& from, const Path& staged, Task& task);

/// A digest of the names and contents of the files at and beneath `path`.
Result<std::string> digestOfTree(FileSystem& fs, const Path& path, const Task& task);

} // namespace cairn
