// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/foldertree.h"

namespace cairn {

/// The files of a folder that another file there names as its own: Keras's shards, and ONNX's external data. Whatever
/// they are called, they are no saves.
class NamedParts {
public:
    NamedParts(FolderTree& tree, const Path& folder);

    bool contains(const DirEntry& entry) const { return m_namers.contains(&entry); }
    /// Without those that another file names too, which must outlast either.
    std::vector<const DirEntry*> of(const DirEntry& leader) const;

private:
    void add(const DirEntry* leader, const DirEntry* part);

    std::multimap<const DirEntry*, const DirEntry*> m_byLeader;
    std::map<const DirEntry*, int> m_namers;
};

} // namespace cairn
