// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

// Files that other tools made, and for which there is no reader. What is corrupt may be removed, so these never are.

/// Says what a source is that no reader takes. It is Corrupt only if it is empty, all zeros, or left by a download that
/// failed or has not happened yet. Reads as far as its first byte that is not zero.
Failure unrecognised(ByteSource& source, const Task& task);

/// Whether these are the first bytes of what Git LFS, git-annex or DVC leaves in place of a file.
bool isPointer(std::string_view head);

} // namespace cairn
