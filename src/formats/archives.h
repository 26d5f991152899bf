// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"
#include "formats/readers.h"

namespace cairn {

// One pair for each format that is a zip archive: whether an index, which is not empty, is of it, and its reader.
// archives.cpp lists them, and has the CRC of every member checked.

/// Of `torch.save` or TorchScript.
bool isTorchArchive(const ZipIndex& index);
Result<Contents> readTorchArchive(const ZipIndex& index, Allowance& allowance, const Task& task);

bool isKerasArchive(const ZipIndex& index);
Result<Contents> readKerasArchive(const ZipIndex& index, Allowance& allowance, const Task& task);

/// Of Stable-Baselines3.
bool isAgentArchive(const ZipIndex& index);
Result<Contents> readAgentArchive(const ZipIndex& index, Allowance& allowance, const Task& task);

/// Of `torch.export`.
bool isExportArchive(const ZipIndex& index);
Result<Contents> readExportArchive(const ZipIndex& index, Allowance& allowance, const Task& task);

Result<Contents> readNpz(const ZipIndex& index, Allowance& allowance, const Task& task);

// For those readers. A flipped bit can make a member say anything, so its CRC has the first word.

/// Takes in a member that is a file of tensors.
Result<> absorbMember(Contents& contents, const ZipMember& member, std::string_view prefix, Allowance& allowance,
                      const Task& task);
Result<Json> readJsonMember(const ZipMember& member, Allowance& allowance, const Task& task);

} // namespace cairn
