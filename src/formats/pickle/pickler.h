// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/pickle.h"

namespace cairn::pickle {

/// A value of one of the pickles that a new one is made from.
struct Ref {
    const Pickle* pickle = nullptr;
    Value value;

    auto identity() const { return std::tuple(pickle, value.kind, value.bits); }
    bool operator<(const Ref& other) const { return identity() < other.identity(); }
};

/// What to write. Objects that Cairn knows nothing of come out as they went in, and what was shared stays shared.
struct Recipe {
    Ref root;
    /// What a container gets in place of its own items. For a dict, or an object filled like one, keys and values
    /// alternate.
    std::map<Ref, std::vector<Ref>> entries;
};

/// Gives the key under which a storage goes into the new file, from its persistent id.
using StorageNamer = std::function<Result<std::string>(const Ref& id)>;

/// Uses only the operations that PyTorch's `weights_only` loader knows, unless a value needs another.
Result<std::string> writePickle(const Recipe& recipe, const StorageNamer& nameStorage);

} // namespace cairn::pickle
