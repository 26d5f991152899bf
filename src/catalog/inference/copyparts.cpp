// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/inference/parts.h"
#include "catalog/inference/vocabulary.h"
#include "codec/wrapper.h"

#include <algorithm>

namespace cairn {
namespace {

Terms wordsInName(const Path& path)
{
    const std::vector<std::string> words = wordsOf(withoutWrapperSuffix(nameOf(path)));
    return {words.begin(), words.end()};
}

/// For each kind of part that the save has, the words that not all of them have. The first is that of its own file.
std::vector<Terms> marksOfParts(const Checkpoint& save)
{
    std::vector<Terms> marks;
    for (const Path& root : save.roots()) {
        if (Terms words = wordsInName(root); std::ranges::count(marks, words) == 0)
            marks.push_back(std::move(words));
    }
    const Terms first = marks[0];
    for (const std::string& word : first) {
        if (std::ranges::all_of(marks, [&](const Terms& words) { return words.contains(word); }))
            std::ranges::for_each(marks, [&](Terms& words) { words.erase(word); });
    }
    return marks;
}

struct CopyPart {
    std::size_t part = 0;
    Terms rest; ///< what its name has beside the mark of the part
};

std::optional<CopyPart> partAmong(const std::vector<Terms>& marks, const Checkpoint& copy)
{
    const Terms words = wordsInName(copy.path);
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < marks.size(); ++i) {
        if (std::ranges::includes(words, marks[i]) && (!found || marks[i].size() > marks[*found].size()))
            found = i;
    }
    if (!found)
        return std::nullopt;
    Terms rest = termsOf(withoutWrapperSuffix(nameOf(copy.path)));
    std::erase_if(rest,
                  [&](const std::string& term) { return marks[*found].contains(term) || term.starts_with("rank"); });
    return CopyPart{*found, std::move(rest)};
}

void joinLike(const Checkpoint& save, std::vector<Checkpoint>& checkpoints, std::vector<const Checkpoint*>& spares)
{
    const std::vector<Terms> marks = marksOfParts(save);
    std::map<Terms, Checkpoint*> leads;
    for (const bool seeksLeads : {true, false}) {
        for (Checkpoint& copy : checkpoints) {
            const bool isCopy = !copy.isOriginal() && !copy.isFolder && !copy.path.empty();
            const auto role = isCopy ? partAmong(marks, copy) : std::nullopt;
            if (role && seeksLeads && role->part == 0)
                leads.emplace(role->rest, &copy);
            const auto lead = role && !seeksLeads ? leads.find(role->rest) : leads.end();
            if (lead != leads.end() && lead->second != &copy) {
                addPart(*lead->second, copy);
                copy.path.clear();
            }
        }
    }
    std::erase_if(spares, [&](const Checkpoint* spare) {
        const auto role = partAmong(marks, *spare);
        const auto lead = role && role->part > 0 ? leads.find(role->rest) : leads.end();
        if (lead != leads.end())
            addPart(*lead->second, *spare);
        return lead != leads.end();
    });
}

/// `best_optimizer` goes with the best that has most of its words.
void attachState(const Checkpoint& state, std::vector<Checkpoint>& checkpoints)
{
    const Terms own = wordsInName(state.path);
    Checkpoint* closest = nullptr;
    std::ptrdiff_t mostShared = -1;
    for (Checkpoint& copy : checkpoints) {
        if (copy.kind != state.kind || copy.isFolder || copy.path.empty())
            continue;
        const auto shared =
            std::ranges::count_if(wordsInName(copy.path), [&](const std::string& word) { return own.contains(word); });
        if (shared > mostShared) {
            closest = &copy;
            mostShared = shared;
        }
    }
    if (closest)
        addPart(*closest, state);
}

} // namespace

void joinCopies(std::vector<Checkpoint>& checkpoints, const std::vector<Checkpoint>& spares)
{
    if (std::ranges::all_of(checkpoints, &Checkpoint::isOriginal))
        return;
    std::vector<const Checkpoint*> unjoined(spares.size());
    std::ranges::transform(spares, unjoined.begin(), [](const Checkpoint& spare) { return &spare; });
    std::map<std::string_view, const Checkpoint*> fullest;
    for (const Checkpoint& save : checkpoints) {
        const bool hasParts = save.isOriginal() && !save.isFolder && save.companions.size() > (save.twin() ? 1U : 0U);
        const auto known = hasParts ? fullest.try_emplace(save.series, &save).first : fullest.end();
        if (known != fullest.end() && save.companions.size() > known->second->companions.size())
            known->second = &save;
    }
    for (const auto& [series, save] : fullest)
        joinLike(*save, checkpoints, unjoined);
    for (const Checkpoint* spare : unjoined) {
        if (namesTrainerState(nameOf(spare->path)))
            attachState(*spare, checkpoints);
    }
    std::erase_if(checkpoints, [](const Checkpoint& checkpoint) { return checkpoint.path.empty(); });
}

} // namespace cairn
