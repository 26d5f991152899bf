// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

// One pair for each format: whether the first bytes of a file are of it, and its reader. open.cpp lists them.

bool looksLikeSafetensors(std::string_view head);
Result<Contents> readSafetensors(const SourcePtr& source, const Task& task);

bool looksLikeZip(std::string_view head);
Result<Contents> readTorchZip(const SourcePtr& source, const Task& task);

/// The legacy torch format, and the plain pickle that it begins with.
bool looksLikePickle(std::string_view head);
Result<Contents> readPickleFile(const SourcePtr& source, const Task& task);

} // namespace cairn
