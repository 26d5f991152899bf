// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"
#include "formats/zip.h"

namespace cairn {

// One pair for each format: whether the first bytes of a file are of it, and its reader. open.cpp lists them.

bool looksLikeSafetensors(std::string_view head);
Result<Contents> readSafetensors(const SourcePtr& source, const Task& task);
/// Empty if the format lacks it.
std::string_view safetensorsNameOf(DType dtype);

/// A torch zip, TorchScript, or an npz.
bool looksLikeZip(std::string_view head);
Result<Contents> readTorchZip(const SourcePtr& source, const Task& task);

inline constexpr std::string_view legacyMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The legacy torch format, and the plain pickle that it begins with.
bool looksLikePickle(std::string_view head);
Result<Contents> readPickleFile(const SourcePtr& source, const Task& task);

bool looksLikeTar(std::string_view head);
Result<Contents> readTorchTar(const SourcePtr& source, const Task& task);

bool looksLikeNpy(std::string_view head);
Result<Contents> readNpy(const SourcePtr& source, const Task& task);

bool looksLikeGguf(std::string_view head);
Result<Contents> readGguf(const SourcePtr& source, const Task& task);

/// A trainer's `log_history` is left out: it is a log, and is read as one.
bool looksLikeJson(std::string_view head);
Result<Contents> readJsonValues(const SourcePtr& source, const Task& task);

// Formats that are found inside others.

Result<Contents> readNpz(const ZipIndex& index, const Task& task);
Result<Contents> readPlainPickle(const SourcePtr& source, std::uint64_t offset, const Task& task);

} // namespace cairn
