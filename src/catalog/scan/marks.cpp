// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "catalog/scan/opener.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/runstate.h"

#include <algorithm>

namespace cairn {
namespace {

using ByKey = std::map<Path, Checkpoint*>;

/// Whether the trainer has since saved other weights under the name that was promoted.
Result<bool> wasSavedAnew(const Opener& opener, const Checkpoint& source, const Checkpoint& copy)
{
    if (opener.depth < Depth::Shallow || source.modified <= copy.modified || !opener.isCheapToOpen(source))
        return false;
    if (CAIRN_TRY(opener.read(source))->weightsSample != CAIRN_TRY(opener.read(copy))->weightsSample)
        return true;
    FileSystem& fs = opener.tree.fs();
    return opener.depth == Depth::Deep
           && CAIRN_TRY(opener.facts.weightsDigest(fs, source, opener.task))
                  != CAIRN_TRY(opener.facts.weightsDigest(fs, copy, opener.task));
}

Result<> applyPromotion(const Opener& opener, ByKey& byKey, Run& run)
{
    const Promotion& promotion = run.promotions.back();
    const Checkpoint* source = byKey[promotion.source];
    Checkpoint* copy = byKey[promotion.destination];
    if (source && copy && CAIRN_TRY(wasSavedAnew(opener, *source, *copy))) {
        if (copy->source == source->path)
            copy->source.clear();
        source = run.find(copy->source);
    }
    if (!source && copy) // it may have been renamed
        source = run.find(copy->source);
    if (source || copy)
        run.promoted = (source ? source : copy)->path;
    // Unless the trainer has saved a new best since, the copy now shows the promotion and not its choice.
    if (const Checkpoint* earlier = byKey[promotion.trainerBest]; earlier && run.trainerBest == run.promoted)
        run.trainerBest = earlier->path;
    return {};
}

bool hasNamesake(const Run& run, const Path& key)
{
    const std::string name = nameOf(key);
    return std::ranges::any_of(run.checkpoints, [&](const Checkpoint& c) {
        return c.kind != CheckpointKind::Kept && contains(c.path.native(), name)
               && nameOf(stateKey(run.path, c.path)) == name;
    });
}

/// Whether a pin in `keeper` that is on none of the run's checkpoints is accounted for: its file is there but of
/// another run, or else cannot merely have moved, and has a kept copy or was put in the trash by force.
bool isAccountedFor(FolderTree& tree, const Path& keeper, const Path& key, const Run& run)
{
    const auto isThere = [&](const Path& path) { return tree.find(path.parent_path(), nameOf(path)) != nullptr; };
    if (isThere(keeper / key))
        return true;
    if (hasNamesake(run, key))
        return false;
    const Path trash = trashFolder(keeper);
    return isThere(keeper / keptFolderName / key.filename())
           || std::ranges::any_of(tree.list(trash),
                                  [&](const DirEntry& batch) { return isThere(trash / batch.name / key); });
}

void addLostPin(const Path& pin, Run& run)
{
    run.lostPins.push_back(pin);
    run.hold({ErrorKind::NotFound, pin, "it is pinned, but is not there; bring it back, repair the run, or unpin it"});
}

/// Renaming a folder of checkpoints can make it a run of its own, which leaves its pins in the run above.
void findPinsAbove(FolderTree& tree, Run& run)
{
    constexpr int levels = 2;
    Path above = run.path;
    for (int level = 0; level < levels && above.has_relative_path(); ++level) {
        above = above.parent_path();
        if (!tree.find(above, stateFolderName))
            continue;
        for (const Path& key : readRunState(tree.fs(), above).value_or(RunState()).pins) {
            const bool isOfNeighbour = lodgerAround(tree.fs(), above, above / key).has_value();
            if (!isOfNeighbour && !isAccountedFor(tree, above, key, run) && hasNamesake(run, key))
                addLostPin(above / key, run);
        }
    }
}

} // namespace

Result<std::optional<RankingMetric>> applyState(const Opener& opener, Run& run)
{
    FolderTree& tree = opener.tree;
    findPinsAbove(tree, run);
    if (!tree.find(run.path, stateFolderName) && run.annexes.empty())
        return std::nullopt;
    const auto state = readRunState(tree.fs(), run);
    if (!state) {
        run.stateProblem = run.problems.emplace_back(state.error());
        return std::nullopt;
    }
    ByKey byKey;
    for (Checkpoint& checkpoint : run.checkpoints) {
        for (const Path& root : checkpoint.roots()) { // any part of a save speaks for all of it
            const Path key = stateKey(run.path, root);
            checkpoint.pinned = checkpoint.pinned || state->pins.contains(key);
            if (const auto note = state->notes.find(key); note != state->notes.end() && checkpoint.note.empty())
                checkpoint.note = note->second.text;
            if (const auto published = state->publications.find(key); published != state->publications.end())
                checkpoint.publication = published->second;
            byKey[key] = &checkpoint;
            const auto mark = state->series.empty() ? state->series.end() : state->series.find(seriesKey(root));
            const bool isKept = checkpoint.basis == Basis::Registered || checkpoint.basis == Basis::Spared;
            if (mark != state->series.end() && !(isKept && mark->second))
                checkpoint.basis = mark->second ? Basis::Confirmed : Basis::Spared;
        }
    }
    std::set<Path> archivedKeys;
    for (Checkpoint& archived : run.archived) {
        const Path& key = *archivedKeys.insert(stateKey(run.path, archived.path)).first;
        archived.pinned = state->pins.contains(key);
        archived.note = state->notes.contains(key) ? state->notes.at(key).text : "";
    }
    for (const Path& key : state->pins) {
        if (!byKey.contains(key) && !archivedKeys.contains(key) && !isAccountedFor(tree, run.path, key, run))
            addLostPin(run.path / key, run);
    }
    run.promotions = state->promotions;
    for (Promotion& promotion : run.promotions)
        promotion.series = seriesKey(promotion.source);
    if (!run.promotions.empty())
        CAIRN_TRY(applyPromotion(opener, byKey, run));
    return state->ranking;
}

} // namespace cairn
