// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <string>

namespace cairn {

using Path = std::filesystem::path;

/// `path` made absolute, with no `.`, `..` or trailing slash. Touches no file.
Path absolutePath(const Path& path);

/// Whether `path` is `folder` or lies beneath it. Both must be in the form of absolutePath().
bool isWithin(const Path& path, const Path& folder);

/// `path` as seen from `base`; "." if they are the same.
Path relativePath(const Path& path, const Path& base);

/// What `path` becomes if the folder `from` is called `to`.
Path rebased(const Path& path, const Path& from, const Path& to);

/// The last component.
std::string nameOf(const Path& path);

/// Whether a path read from a file stays beneath the folder that it is joined to.
bool staysInside(const Path& relative);

} // namespace cairn
