// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/allowance.h"
#include "formats/parts.h"

namespace cairn {

/// A format in which one file, its leader, names others. All names are less any wrapper's suffix.
struct SpanningFormat {
    std::string_view description;
    bool (*leads)(std::string_view fileName);
    Result<Contents> (*read)(Parts& parts, const std::string& name, Allowance& allowance, const Task& task);
    /// The names that the leader of a data file may have, the usual one first. None for any other file.
    std::vector<std::string> (*leadersOf)(const std::string& name) = nullptr;
    bool needsItsFolder = false; ///< and its tensors are named by that, not by the leader
};

/// Both are null if there is none.
const SpanningFormat* formatLedBy(const std::string& name);
const SpanningFormat* formatWithPart(const std::string& name);

/// The index that would list the file, if it were a shard of Keras's; empty if its name rules that out.
std::string kerasIndexOf(std::string_view name);
/// Whether the file is read as a part of `leader`, which lies beside it.
bool isReadThrough(const std::string& name, const std::string& leader);

/// The files that an ONNX model keeps its tensors in, under whatever names. None for any other file.
std::vector<Path> externalDataOf(FileSystem& fs, const Path& model);

/// Whether the name is that of a file with the bytes of tensors, and no header to know it by.
bool isRawTensorData(const std::string& name);

} // namespace cairn
