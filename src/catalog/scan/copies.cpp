// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/opener.h"
#include "catalog/scan/storedpaths.h"
#include "formats/roles.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t mostTries = 4;

void traceByRecord(FileSystem& fs, Checkpoint& copy, Run& run)
{
    const auto info = readJsonFile(fs, copy.path / bestModelInfoName);
    if (!info) {
        run.problems.push_back(info.error());
        return;
    }
    copy.step = copy.step ? copy.step : integerAt(*info, "step");
    if (const Checkpoint* source = StoredPaths(run).findOriginal(stringAt(*info, "source_checkpoint").value_or("")))
        copy.source = source->path;
}

/// The originals, with those first whose number or time is nearest to that of a copy.
std::vector<const Checkpoint*> likeliestSources(const Opener& opener, const Checkpoint& copy, const StoredFacts& own,
                                                const Run& run)
{
    std::vector<const Checkpoint*> candidates;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.isOriginal() && opener.isCheapToOpen(checkpoint) && !own.weightsSample.empty())
            candidates.push_back(&checkpoint);
    }
    std::ranges::stable_sort(candidates, {}, [&](const Checkpoint* c) {
        double gap = HUGE_VAL;
        for (const std::optional<double> named :
             {std::optional<double>(c->step), c->epoch, std::optional<double>(c->counter)}) {
            for (const std::optional<double> stored : {std::optional<double>(own.step), own.epoch})
                gap = named && stored ? std::min(gap, std::abs(*named - *stored)) : gap;
        }
        return std::pair(gap, std::abs(c->modified - copy.modified));
    });
    if (opener.depth < Depth::Headers)
        candidates.resize(std::min(candidates.size(), mostTries));
    return candidates;
}

/// A sample only suggests. It is taken at its word if a stored step agrees, or if it tells the saves of this series
/// apart; where only a part of the model is trained it does not, and all the weights are compared.
Result<> traceByContent(const Opener& opener, Checkpoint& copy, const Run& run)
{
    const auto own = CAIRN_TRY(opener.readInto(copy));
    std::vector<const Checkpoint*> alike;
    std::set<std::string_view> seriesThatDiffer;
    std::size_t tries = 0;
    for (const Checkpoint* candidate : likeliestSources(opener, copy, *own, run)) {
        if (++tries > 2 * mostTries && !alike.empty())
            break;
        const auto other = CAIRN_TRY(opener.read(*candidate));
        const bool bothHaveSteps = own->step && other->step;
        if (other->weightsSample != own->weightsSample) {
            if (!other->weightsSample.empty())
                seriesThatDiffer.insert(candidate->series);
        } else if (bothHaveSteps && own->step == other->step) {
            copy.source = candidate->path;
            return {};
        } else if (!bothHaveSteps && alike.size() < mostTries) {
            alike.push_back(candidate);
        }
    }
    const bool isTelling = alike.size() == 1 && seriesThatDiffer.contains(alike[0]->series);
    const bool isSmall = copy.bytes < 256 * KiB;
    if (isTelling && !isSmall) {
        copy.source = alike[0]->path;
        return {};
    }
    if (alike.empty() || (opener.depth != Depth::Deep && copy.bytes > 64 * MiB))
        return {};
    const std::string digest = CAIRN_TRY(opener.facts.weightsDigest(opener.tree.fs(), copy, opener.task));
    for (const Checkpoint* candidate : alike) {
        if (!digest.empty()
            && digest == CAIRN_TRY(opener.facts.weightsDigest(opener.tree.fs(), *candidate, opener.task))) {
            copy.source = candidate->path;
            break;
        }
    }
    return {};
}

} // namespace

Result<> traceCopies(const Opener& opener, Run& run)
{
    const Checkpoint* bestCopy = nullptr;
    for (Checkpoint& copy : run.checkpoints) {
        if (copy.isOriginal() || copy.kind == CheckpointKind::Export)
            continue;
        if (copy.hasFile(bestModelInfoName))
            traceByRecord(opener.tree.fs(), copy, run);
        else if (copy.source.empty() && opener.depth >= Depth::Shallow && opener.isCheapToOpen(copy))
            CAIRN_TRY(traceByContent(opener, copy, run));
        if (copy.path == run.trainerBest && !copy.source.empty())
            run.trainerBest = copy.source;
        // Where each new best has its score in its name, the last to be written stands.
        const bool replacesEarlier = bestCopy && copy.modified > bestCopy->modified
                                     && wordsOf(copy.path.native()) == wordsOf(bestCopy->path.native());
        if (copy.kind == CheckpointKind::BestCopy && (!bestCopy || replacesEarlier))
            bestCopy = &copy;
    }
    if (bestCopy && run.trainerBest.empty())
        run.trainerBest = bestCopy->source;
    // A link says more than a copy of nothing in the run, which may be an average of the best few.
    for (const Link& link : run.links) {
        if (!run.trainerBest.empty() || copyKindOf(stemOf(nameOf(link.path))) != CheckpointKind::BestCopy)
            continue;
        const DirEntry* entry = opener.tree.find(link.path.parent_path(), nameOf(link.path));
        const Checkpoint* target = entry && entry->info.type == FileType::Link ? run.owner(link.target) : nullptr;
        if (target && !target->owns(link.path))
            run.trainerBest = target->path;
    }
    if (bestCopy && run.trainerBest.empty())
        run.trainerBest = bestCopy->path;
    return {};
}

} // namespace cairn
