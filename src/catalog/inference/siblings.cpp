// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/siblings.h"

#include "base/text.h"
#include "catalog/inference/vocabulary.h"
#include "codec/wrapper.h"
#include "formats/open.h"
#include "formats/roles.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

using Shapes = std::map<std::string, decltype(Tensor::shape)>;

/// Of the parameters that modules call `weight`.
Shapes weightShapes(const Contents& contents)
{
    Shapes shapes;
    for (const Tensor& tensor : contents.tensors) {
        if (tensor.name.ends_with(".weight"))
            shapes[tensor.name] = tensor.shape;
    }
    return shapes;
}

} // namespace

std::vector<NamedEntry> numberEntries(const std::vector<const DirEntry*>& entries, bool trustsLoners)
{
    std::map<std::string, std::vector<std::size_t>> byExtension;
    for (std::size_t i = 0; i < entries.size(); ++i)
        byExtension[entries[i]->info.type == FileType::Folder ? "/" : extensionOf(entries[i]->name)].push_back(i);
    std::vector<NamedEntry> named(entries.size());
    for (const auto& [extension, places] : byExtension) {
        std::vector<std::string_view> stems;
        for (const std::size_t i : places)
            stems.push_back(extension == "/" ? withoutBackupSuffix(entries[i]->name) : stemOf(entries[i]->name));
        std::vector<Numbering> numberings = numberNames(stems, trustsLoners);
        for (std::size_t i = 0; i < places.size(); ++i)
            named[places[i]] = {entries[places[i]], std::move(numberings[i])};
    }
    return named;
}

bool Siblings::mayBeDownloads() const
{
    return isOneOf(lowered(nameOf(m_folder)), {"weights", "models", "model"})
           || nameOf(m_folder.parent_path()) == "models";
}

Siblings::Members& Siblings::membersOf(const std::string& series)
{
    if (!m_series.empty())
        return m_series[series];
    for (const auto& [entry, numbering] : m_entries) {
        if (!hasCheckpointExtension(entry->name) && !extensionOf(entry->name).empty()
            && !isForeignModelExtension(extensionOf(entry->name)))
            continue;
        const ParsedName& name = numbering.name;
        const std::int64_t number = name.counter.value_or(name.step.value_or(0));
        Members& members = m_series[name.series];
        members.files.push_back(entry);
        members.notRound += number % 5 == 0 ? 0 : 1;
        members.lowest = std::min(members.lowest, number);
        members.highest = std::max(members.highest, number);
    }
    return m_series[series];
}

bool Siblings::isBesideALog()
{
    return !m_tree.logsIn(m_folder).empty()
           || (isCheckpointContainer(nameOf(m_folder)) && !m_tree.logsIn(m_folder.parent_path()).empty());
}

bool Siblings::countsSaves(const ParsedName& name)
{
    const bool isContainer = isCheckpointContainer(nameOf(m_folder));
    if (isContainer || !m_tree.logsIn(m_folder).empty()) {
        const Members& members = membersOf(name.series);
        const std::size_t count = members.files.size();
        const bool hasCadence = name.padded || name.series == "*" || members.notRound == 0
                                || (count > 2 && std::cmp_less(members.highest - members.lowest, count));
        if (count > 1 && (hasCadence || !mayBeDownloads() || isBesideALog()))
            return true;
    }
    return (name.padded || (countOf(name.series) > 2 && !mayBeDownloads())) && repeatsOneModel(name.series);
}

bool Siblings::holdsModels(const std::string& series, const DirEntry& entry)
{
    if (const auto known = m_holdsModels.find(series); known != m_holdsModels.end())
        return known->second;
    const auto contents = openFile(m_tree.fs(), m_folder / entry.name, {});
    return contents && (m_holdsModels[series] = !weightShapes(*contents).empty());
}

bool Siblings::repeatsOneModel(const std::string& series)
{
    constexpr std::size_t mostTries = 4; // some may be damaged
    Members& members = membersOf(series);
    if (members.repeatsOneModel)
        return *members.repeatsOneModel;
    // Pruning may have left only one.
    const std::size_t wanted = members.files.size() == 1 && m_tree.find(m_folder, stateFolderName) ? 1 : 2;
    std::vector<Shapes> found;
    for (std::size_t i = 0;
         members.files.size() >= wanted && i < std::min(members.files.size(), mostTries) && found.size() < wanted;
         ++i) {
        if (const auto contents = openFile(m_tree.fs(), m_folder / members.files[i]->name, {}))
            found.push_back(weightShapes(*contents));
    }
    return members.repeatsOneModel.emplace(found.size() == wanted && !found.front().empty()
                                           && found.front() == found.back());
}

bool Siblings::holdsTensors(const DirEntry& entry) const
{
    const auto source = m_tree.fs().open(m_folder / entry.name);
    return source
           && (isTensorFile(**source).value_or(false) || (hasWrapperSuffix(entry.name) && openSource(*source, {})));
}

bool Siblings::wasSavedByTorch(const DirEntry& entry) const
{
    const auto source = m_tree.fs().open(m_folder / entry.name);
    const auto inner = source ? unwrapFully(*source, {}) : source;
    return inner && isTorchFile(**inner).value_or(false);
}

bool Siblings::isZippedAgent(const DirEntry& entry) const
{
    // The header of the first member has the length of its name at 26, and the name at 30.
    const auto source = m_tree.fs().open(m_folder / entry.name);
    const auto inner = source ? unwrapFully(*source, {}) : source;
    const std::string head = inner ? (*inner)->head(34).value_or("") : "";
    return head.starts_with("PK\3\4") && head.size() == 34 && head[26] == 4 && head[27] == 0 && head.ends_with("data");
}

} // namespace cairn
