// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/pickler.h"
#include "formats/pickle/torch.h"

namespace cairn {

/// A file of torch.save as a graph of values, from which a new file can be made.
struct TorchDocument {
    pickle::Pickle pickle;
    std::map<std::string, pickle::Storage> storages; ///< by key

    pickle::Ref ref(pickle::Value value) const { return {&pickle, value}; }
};

/// Takes the zip and the legacy format, compressed or not. Anything else is Unsupported.
Result<TorchDocument> openTorchDocument(SourcePtr source, const Task& task);

/// One member of a new file in the zip format.
struct TorchMember {
    std::string name;
    SourcePtr data;
    const pickle::Storage* storage = nullptr; ///< that it is the data of, if any
};

/// The members that hold what `recipe` reaches in `documents`.
Result<std::vector<TorchMember>> torchMembers(const std::vector<const TorchDocument*>& documents,
                                              const pickle::Recipe& recipe);
/// Writes what `recipe` reaches in `documents`, in the zip format. Advances `task` by the bytes of tensor data.
Result<> writeTorchZip(const std::vector<const TorchDocument*>& documents, const pickle::Recipe& recipe, ByteSink& sink,
                       Task& task);

// For openTorchDocument(), from the two readers.
Result<TorchDocument> zipDocument(const SourcePtr& source, const Task& task);
Result<TorchDocument> legacyDocument(const SourcePtr& source, const Task& task);

} // namespace cairn
