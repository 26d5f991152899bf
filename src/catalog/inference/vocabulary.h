// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <set>
#include <string>
#include <string_view>

// What the words in names suggest where no layout is known. They propose; none of them proves that a file may go.

namespace cairn {

/// What the word before a number makes of it.
enum class Label {
    None,
    Counting,   ///< `epoch`, `step`
    Checkpoint, ///< `checkpoint`, `snapshot`
    Progress,   ///< `batch`, `tokens`: it counts training only beside another number that does
    Rank,       ///< `rank`, `shard`
    Variant,    ///< `seed`, `class`, `v`
};

Label labelOf(std::string_view word);

using Terms = std::set<std::string>;

/// Its words, and each of them with the number that follows it: "vit_fold_2" gives vit, fold and fold2.
Terms termsOf(std::string_view name);

/// Whether they differ in a term such as `fold2`.
bool areVariants(const Terms& one, const Terms& other);

/// Whether the word is that of one of the networks, or of the state, that a trainer saves side by side.
bool namesPartOfASave(std::string_view word);
/// Lower for the network that stands for a save of several.
int precedenceOf(std::string_view name);
/// Whether the name has a word for what a trainer resumes with, or marks its saves by.
bool namesStateOrMarker(std::string_view name);
bool namesUnfinished(std::string_view name);
/// Whether the name has a word for inputs or results.
bool namesData(std::string_view name);
bool namesScores(std::string_view name);
/// Whether the name, with its extension, leaves no doubt that its tensors are a model's.
bool insistsOnModel(std::string_view name);
/// Pictures, sound, tables and text, which are never part of a save.
bool isDocumentExtension(std::string_view extension);
/// Of models that Cairn has no reader for.
bool isForeignModelExtension(std::string_view extension);

} // namespace cairn
