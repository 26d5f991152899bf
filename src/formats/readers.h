// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/allowance.h"
#include "formats/parts.h"
#include "formats/pickle/pickle.h"
#include "formats/zip.h"

namespace cairn {

// One pair for each format: whether the first bytes of a file are of it, and its reader. open.cpp lists them.
// A reader spends from an allowance to which the file has been admitted.

bool looksLikeSafetensors(std::string_view head);
Result<Contents> readSafetensors(const SourcePtr& source, Allowance& allowance, const Task& task);
/// Empty if the format lacks it.
std::string_view safetensorsNameOf(DType dtype);

/// Any of the formats in archives.h.
bool looksLikeZip(std::string_view head);
Result<Contents> readZip(const SourcePtr& source, Allowance& allowance, const Task& task);

inline constexpr std::string_view legacyMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The legacy torch format, and the plain pickle that it begins with.
bool looksLikePickle(std::string_view head);
Result<Contents> readPickleFile(const SourcePtr& source, Allowance& allowance, const Task& task);
/// The pickle at the start of a file. A file that may never have been a pickle is unrecognised(), not damaged.
Result<pickle::Pickle> readLeadingPickle(const SourcePtr& source, Allowance& allowance, const Task& task);

bool looksLikeTar(std::string_view head);
Result<Contents> readTorchTar(const SourcePtr& source, Allowance& allowance, const Task& task);

bool looksLikeNpy(std::string_view head);
Result<Contents> readNpy(const SourcePtr& source, Allowance& allowance, const Task& task);

bool looksLikeGguf(std::string_view head);
Result<Contents> readGguf(const SourcePtr& source, Allowance& allowance, const Task& task);

bool looksLikeHdf5(std::string_view head);
/// HDF5 may leave room for another program's header.
Result<bool> hasHdf5AfterUserBlock(ByteSource& source);
Result<Contents> readHdf5(const SourcePtr& source, Allowance& allowance, const Task& task);

bool looksLikeFlax(std::string_view head);
Result<Contents> readFlax(const SourcePtr& source, Allowance& allowance, const Task& task);

/// Tensors with external data are placeholders.
bool looksLikeOnnx(std::string_view head);
Result<Contents> readOnnx(const SourcePtr& source, Allowance& allowance, const Task& task);

/// A trainer's `log_history` is left out: it is a log, and is read as one.
bool looksLikeJson(std::string_view head);
Result<Contents> readJsonValues(const SourcePtr& source, Allowance& allowance, const Task& task);

// Formats that span files. spanning.cpp lists them. `name` is that of the file that names the others, and the reader
// admits what it opens.

Result<Contents> readOnnxWithData(Parts& parts, const std::string& name, Allowance& allowance, const Task& task);
Result<Contents> readBundle(Parts& parts, const std::string& name, Allowance& allowance, const Task& task);
Result<Contents> readOrbax(Parts& parts, const std::string& name, Allowance& allowance, const Task& task);
/// Puts each tensor of torch.distributed.checkpoint together from the chunks of all ranks, under the key path that it
/// had when saved. A data file that is missing or damaged goes in `problems`.
Result<Contents> readDistributed(Parts& parts, const std::string& name, Allowance& allowance, const Task& task);

// Formats that are found inside others.

Result<Contents> readPlainPickle(const SourcePtr& source, std::uint64_t offset, Allowance& allowance, const Task& task);

// As openSource(), for what shares an allowance.

/// A file of a folder, which is admitted once it is unwrapped.
Result<Contents> openFolderFile(SourcePtr source, Allowance& allowance, const Task& task);
/// A part of a file that has been admitted.
Result<Contents> openFileSlice(SourcePtr source, Allowance& allowance, const Task& task);

/// Fails as unrecognised() does unless the source begins as some format or wrapper does.
Result<> requireKnownHeader(ByteSource& source, const Task& task);

} // namespace cairn
