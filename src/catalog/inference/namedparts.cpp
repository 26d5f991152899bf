// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/namedparts.h"

#include "base/text.h"
#include "catalog/inference/vocabulary.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "formats/spanning.h"

#include <algorithm>

namespace cairn {

NamedParts::NamedParts(FolderTree& tree, const Path& folder)
{
    std::vector<const DirEntry*> models;
    for (const DirEntry& entry : tree.list(folder)) {
        const std::string_view name = withoutWrapperSuffix(entry.name);
        if (const std::string index = kerasIndexOf(name); !index.empty())
            add(tree.find(folder, index), &entry);
        else if (name.ends_with(".onnx") && entry.info.type == FileType::File)
            models.push_back(&entry);
    }
    const auto mayBeData = [](const DirEntry& entry) {
        const std::string extension = extensionOf(entry.name);
        return entry.info.type != FileType::Folder && extension != "onnx" && !isDocumentExtension(extension);
    };
    if (models.empty() || std::ranges::none_of(tree.list(folder), mayBeData))
        return;
    for (const DirEntry* model : models) {
        for (const Path& file : externalDataOf(tree.fs(), folder / model->name))
            add(model, file.parent_path() == folder ? tree.find(folder, nameOf(file)) : nullptr);
    }
}

void NamedParts::add(const DirEntry* leader, const DirEntry* part)
{
    if (!leader || !part)
        return;
    m_byLeader.emplace(leader, part);
    ++m_namers[part];
}

std::vector<const DirEntry*> NamedParts::of(const DirEntry& leader) const
{
    std::vector<const DirEntry*> parts;
    for (auto [named, last] = m_byLeader.equal_range(&leader); named != last; ++named) {
        if (m_namers.at(named->second) == 1)
            parts.push_back(named->second);
    }
    return parts;
}

} // namespace cairn
