// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/inference/parts.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/layouts/layout.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

/// `_actor`, `training_states` or `rank_3`.
bool namesPartFolder(std::string_view name)
{
    const std::vector<std::string> words = wordsOf(name);
    const auto fits = [](const std::string& word) { return namesPartOfASave(word) || isCheckpointContainer(word); };
    const auto namesAPart = [](const std::string& word) {
        return namesPartOfASave(word) && word != "training" && word != "trainer";
    };
    const bool isNumbered = std::ranges::any_of(name, isDigit) && !hasWord(name, {"rank"});
    return !isNumbered && std::ranges::any_of(words, namesAPart) && std::ranges::all_of(words, fits);
}

/// A folder such as `state/` may instead be one save, whose parts have numbers.
bool hasNumberedEntries(FolderTree& tree, const Path& folder)
{
    const auto isNumbered = [](const DirEntry& entry) { return std::ranges::any_of(entry.name, isDigit); };
    const auto isTheModel = [](const DirEntry& entry) {
        return isOneOf(stemOf(entry.name), {"model", "pytorch_model"});
    };
    const std::vector<DirEntry>& entries = tree.list(folder);
    return std::ranges::any_of(entries, isNumbered) && std::ranges::none_of(entries, isTheModel)
           && tree.logsIn(folder).empty();
}

/// It stops at `most`.
std::vector<Path> sistersOf(FolderTree& tree, const Path& folder, std::size_t most)
{
    const std::string name = nameOf(folder);
    const bool isPart = namesPartFolder(name);
    if (!isPart && !isCheckpointContainer(name))
        return {};
    std::vector<Path> sisters;
    for (const DirEntry& entry : tree.list(folder.parent_path())) {
        if (entry.info.type != FileType::Folder || entry.name == name || sisters.size() == most)
            continue;
        const bool mayPair = namesPartFolder(entry.name) || (isPart && isCheckpointContainer(entry.name));
        if (const Path sister = folder.parent_path() / entry.name; mayPair && hasNumberedEntries(tree, sister))
            sisters.push_back(sister);
    }
    return sisters.empty() || tree.logsIn(folder).empty() ? sisters : std::vector<Path>();
}

} // namespace

bool hasSisterFolder(FolderTree& tree, const Path& folder)
{
    return !sistersOf(tree, folder, 1).empty();
}

std::vector<Checkpoint> sparesInSisters(FolderTree& tree, const Path& folder)
{
    std::vector<Checkpoint> spares;
    for (const Path& sister : sistersOf(tree, folder, SIZE_MAX)) {
        if (findHolding(tree, sister))
            continue;
        for (Checkpoint& spare : sparesIn(tree, sister)) {
            spare.series.insert(0, nameOf(sister) + '/');
            spares.push_back(std::move(spare));
        }
    }
    return spares;
}

} // namespace cairn
