// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/assemble.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/incremental.h"
#include "catalog/layouts/layout.h"
#include "catalog/names.h"
#include "catalog/packeddata.h"
#include "catalog/parameters.h"
#include "catalog/pointers.h"
#include "catalog/ranking.h"
#include "catalog/runstate.h"
#include "catalog/storedfacts.h"
#include "catalog/timeline.h"
#include "codec/pack/container.h"
#include "codec/wrapper.h"
#include "formats/roles.h"
#include "metrics/logs.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

class Assembler {
public:
    Assembler(FolderTree& tree, Depth depth, FactsCache& facts, const Task& task)
        : m_tree(tree)
        , m_depth(depth)
        , m_facts(facts)
        , m_task(task)
    {
    }

    Result<RunData> assemble(RunParts parts)
    {
        const Layout& layout = *parts.holdings.front().layout;
        gather(parts);
        m_run.layout = layout.name();
        m_run.home = layout.homeOf(m_run.path);
        if (m_depth == Depth::Names)
            parts.logs.clear();
        layout.describe(m_tree, m_data, parts.logs, m_task);
        CAIRN_TRY(m_task.check());
        const std::vector<std::string> namedMetrics = m_run.metricNames();
        findLastChange(parts.logs);
        addKeptCopies();
        measurePacks();

        if (m_data.history.series.empty())
            m_data.history =
                CAIRN_TRY(readLogs(m_tree.fs(), parts.logs, namesGiveSteps() ? Axis::Step : Axis::Epoch, m_task));
        std::ranges::copy(m_data.history.problems, std::back_inserter(m_run.problems));
        if (m_depth >= Depth::Headers && !m_run.checkpoints.empty()
            && std::ranges::all_of(m_run.checkpoints, [this](const Checkpoint& c) { return isCheapToOpen(c); }))
            CAIRN_TRY(readAllInside(layout));
        for (const Holding& holding : parts.holdings)
            followPointers(m_tree, holding.folder, m_run);
        CAIRN_TRY(traceCopies());
        CAIRN_TRY(applyState());
        placeOnTimeline(m_data);
        orderCheckpoints(m_run);
        m_run.isUnfinished = m_run.isUnfinished || showsACrash();
        Path namedBest;
        for (const Checkpoint& checkpoint : m_run.checkpoints) // each new best is saved as `best_epoch_<n>`
            namedBest = checkpoint.isOriginal() && (checkpoint.step || checkpoint.epoch)
                                && hasWord(nameOf(checkpoint.path), {"best"})
                            ? checkpoint.path
                            : namedBest;
        if (m_run.trainerBest.empty() && namedMetrics.empty())
            m_run.trainerBest = namedBest;
        chooseMetric(layout.keepsOwnLog() ? std::vector<std::string>() : namedMetrics);
        CAIRN_TRY(chooseBest(m_run));
        traceTrend();
        if (m_depth != Depth::Names)
            m_run.parameters = readParameters(m_tree, m_run, m_task);
        return std::move(m_data);
    }

private:
    void gather(RunParts& parts)
    {
        m_run.path = parts.path;
        m_run.bytes = parts.bytes;
        m_run.links = std::move(parts.links);
        m_run.problems = std::move(parts.problems);
        for (Holding& holding : parts.holdings) {
            const std::string place =
                holding.folder == m_run.path ? "" : relativePath(holding.folder, m_run.path).native() + "/";
            for (Checkpoint& checkpoint : holding.checkpoints) {
                checkpoint.series.insert(0, place);
                m_run.checkpoints.push_back(std::move(checkpoint));
            }
            std::ranges::move(holding.leftovers, std::back_inserter(m_run.leftovers));
        }
    }

    void findLastChange(const std::vector<Path>& logs)
    {
        for (const Checkpoint& checkpoint : m_run.checkpoints)
            m_run.modified = std::max(m_run.modified, checkpoint.modified);
        for (const Leftover& leftover : m_run.leftovers)
            m_run.modified = std::max(m_run.modified, leftover.modified);
        for (const Path& log : logs) {
            if (const DirEntry* entry = m_tree.find(log.parent_path(), nameOf(log)))
                m_run.modified = std::max(m_run.modified, entry->info.modified);
        }
    }

    /// Whether the last thing that the trainer did was a save that failed.
    bool showsACrash() const
    {
        const Checkpoint* latest = m_run.find(m_run.latest);
        return latest
               && (verdictOf(latest->findings) == Verdict::Corrupt || latest->kind == CheckpointKind::Backup
                   || std::ranges::count(latest->findings, "incomplete", &Finding::code) > 0
                   || std::ranges::any_of(m_run.leftovers, [&](const Leftover& leftover) {
                          return leftover.modified + 2 * nanosPerSecond >= latest->modified;
                      }));
    }

    void addKeptCopies()
    {
        const Path folder = m_run.path / keptFolderName;
        if (!m_tree.find(m_run.path, keptFolderName))
            return;
        Holding kept = discoverByName(m_tree, folder);
        for (const DirEntry& entry : m_tree.list(folder)) {
            if (!entry.name.starts_with('.') && !kept.owns(folder / entry.name))
                kept.checkpoints.push_back(checkpointAt(m_tree, folder / entry.name, entry.info, CheckpointKind::Kept));
        }
        for (Checkpoint& copy : kept.checkpoints) {
            copy.kind = CheckpointKind::Kept;
            m_run.checkpoints.push_back(std::move(copy));
        }
    }

    bool namesGiveSteps() const
    {
        return std::ranges::none_of(m_run.checkpoints, [](const Checkpoint& c) { return c.epoch && !c.step; });
    }

    Result<> readAllInside(const Layout& layout)
    {
        std::vector<std::shared_ptr<const StoredFacts>> held;
        std::vector<const StoredFacts*> all;
        for (Checkpoint& checkpoint : m_run.checkpoints) {
            const StoredFacts* facts = held.emplace_back(CAIRN_TRY(readInside(checkpoint))).get();
            all.push_back(facts);
            if (facts->storedBase)
                checkpoint.bases = findBases(m_tree.fs(), checkpoint.path, *facts->storedBase);
            if (facts->value("is_full") && &layout == &plainLayout())
                m_run.layout = "incremental";
        }
        layout.interpret(all, m_run);
        return {};
    }

    /// Names and records come first; what is stored inside fills the gaps.
    Result<std::shared_ptr<const StoredFacts>> readInside(Checkpoint& checkpoint)
    {
        auto facts = CAIRN_TRY(m_facts.read(m_tree.fs(), checkpoint, m_task));
        checkpoint.step = checkpoint.step || checkpoint.counterIsIndex ? checkpoint.step : facts->step;
        checkpoint.epoch = checkpoint.epoch ? checkpoint.epoch : facts->epoch;
        for (const auto& [name, value] : facts->metrics) // a name has it rounded
            checkpoint.metrics[name] = value;
        const bool incomplete = std::ranges::count(checkpoint.findings, "incomplete", &Finding::code) > 0;
        checkpoint.resumable = facts->hasOptimizer && !incomplete;
        checkpoint.optimizerBytes =
            std::min(std::max(checkpoint.optimizerBytes, facts->optimizerBytes), checkpoint.bytes);
        for (const Finding& finding : facts->findings) {
            if (std::ranges::count(checkpoint.findings, finding) == 0)
                checkpoint.findings.push_back(finding);
        }
        return facts;
    }

    Result<> traceCopies()
    {
        const Checkpoint* bestCopy = nullptr;
        for (Checkpoint& copy : m_run.checkpoints) {
            if (copy.isOriginal() || copy.kind == CheckpointKind::Export)
                continue;
            if (copy.hasFile(bestModelInfoName))
                traceByRecord(copy);
            else if (copy.source.empty() && m_depth != Depth::Names && isCheapToOpen(copy))
                CAIRN_TRY(traceByContent(copy));
            // Where each new best has its score in its name, the last to be written stands.
            if (copy.kind == CheckpointKind::BestCopy
                && (!bestCopy
                    || (copy.modified > bestCopy->modified
                        && wordsOf(copy.path.native()) == wordsOf(bestCopy->path.native()))))
                bestCopy = &copy;
        }
        if (bestCopy && m_run.trainerBest.empty())
            m_run.trainerBest = bestCopy->source;
        // A link says more than a copy of nothing in the run, which may be an average of the best few.
        for (const Link& link : m_run.links) {
            const Checkpoint* target = m_run.owner(link.target);
            if (target && m_run.trainerBest.empty()
                && copyKindOf(stemOf(nameOf(link.path))) == CheckpointKind::BestCopy)
                m_run.trainerBest = target->path;
        }
        if (bestCopy && m_run.trainerBest.empty())
            m_run.trainerBest = bestCopy->path;
        return {};
    }

    void traceByRecord(Checkpoint& copy)
    {
        const auto info = readJsonFile(m_tree.fs(), copy.path / bestModelInfoName);
        if (!info) {
            m_run.problems.push_back(info.error());
            return;
        }
        copy.step = copy.step ? copy.step : integerAt(*info, "step");
        if (const Checkpoint* source = findByStoredPath(m_run, stringAt(*info, "source_checkpoint").value_or("")))
            copy.source = source->path;
    }

    bool isCheapToOpen(const Checkpoint& checkpoint) const
    {
        const auto isStream = [](const TreeEntry& file) {
            return hasWrapperSuffix(file.path.native()) && !hasPackSuffix(file.path.native());
        };
        return m_depth == Depth::Deep || checkpoint.bytes < 16 * MiB
               || std::ranges::none_of(checkpoint.files, isStream);
    }

    /// Finds the original with the same weights, trying first those whose number or time is nearest.
    Result<> traceByContent(Checkpoint& copy)
    {
        constexpr std::size_t shallowTries = 4;
        const auto own = CAIRN_TRY(readInside(copy));
        std::vector<const Checkpoint*> candidates;
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            if (checkpoint.isOriginal() && isCheapToOpen(checkpoint) && !own->weightsSample.empty())
                candidates.push_back(&checkpoint);
        }
        std::ranges::stable_sort(candidates, {}, [&](const Checkpoint* c) {
            double gap = HUGE_VAL;
            for (const std::optional<double> named :
                 {std::optional<double>(c->step), c->epoch, std::optional<double>(c->counter)}) {
                for (const std::optional<double> stored : {std::optional<double>(own->step), own->epoch})
                    gap = named && stored ? std::min(gap, std::abs(*named - *stored)) : gap;
            }
            return std::pair(gap, std::abs(c->modified - copy.modified));
        });
        if (m_depth == Depth::Shallow)
            candidates.resize(std::min(candidates.size(), shallowTries));
        for (const Checkpoint* candidate : candidates) {
            const auto other = CAIRN_TRY(m_facts.read(m_tree.fs(), *candidate, m_task));
            if (other->weightsSample == own->weightsSample
                && (!own->step || !other->step || own->step == other->step)) {
                copy.source = candidate->path;
                break;
            }
        }
        return {};
    }

    void measurePacks()
    {
        std::set<Path> own;
        for (Checkpoint& checkpoint : m_run.checkpoints) {
            for (const TreeEntry& file : addPackedData(m_tree.fs(), checkpoint))
                own.insert(file.path);
        }
        if (!m_tree.find(m_run.path, stateFolderName))
            return;
        for (const TreeEntry& file : m_tree.filesUnder(pack::storeOf(m_run.path)))
            (own.contains(file.path) ? m_run.bytes : m_run.trashBytes) += file.info.size;
    }

    void measureTrash()
    {
        if (!m_tree.find(m_run.home, stateFolderName))
            return;
        for (const DirEntry& operation : m_tree.list(trashFolder(m_run.home))) {
            const Path own =
                absolutePath(trashFolder(m_run.home) / operation.name / relativePath(m_run.path, m_run.home));
            for (const TreeEntry& file : m_tree.filesUnder(own))
                m_run.trashBytes += file.info.size;
        }
    }

    /// Whether the trainer has since saved other weights under the name that was promoted.
    Result<bool> wasSavedAnew(const Checkpoint& source, const Checkpoint& copy) const
    {
        if (m_depth == Depth::Names || source.modified <= copy.modified || !isCheapToOpen(source))
            return false;
        return CAIRN_TRY(m_facts.read(m_tree.fs(), source, m_task))->weightsSample
               != CAIRN_TRY(m_facts.read(m_tree.fs(), copy, m_task))->weightsSample;
    }

    Result<> applyState()
    {
        measureTrash();
        if (!m_tree.find(m_run.path, stateFolderName))
            return {};
        const auto state = readRunState(m_tree.fs(), m_run.path);
        if (!state) {
            m_run.stateProblem = m_run.problems.emplace_back(state.error());
            return {};
        }
        std::map<Path, Checkpoint*> byKey;
        for (Checkpoint& checkpoint : m_run.checkpoints) {
            const Path key = stateKey(m_run.path, checkpoint.path);
            checkpoint.pinned = state->pins.contains(key);
            if (const auto note = state->notes.find(key); note != state->notes.end())
                checkpoint.note = note->second.text;
            if (const auto published = state->publications.find(key); published != state->publications.end())
                checkpoint.publication = published->second;
            byKey[key] = &checkpoint;
        }
        m_chosen = state->ranking;
        m_run.promotions = state->promotions;
        if (m_run.promotions.empty())
            return {};
        const Promotion& promotion = m_run.promotions.back();
        const Checkpoint* source = byKey[promotion.source];
        Checkpoint* copy = byKey[promotion.destination];
        if (source && copy && CAIRN_TRY(wasSavedAnew(*source, *copy))) {
            if (copy->source == source->path)
                copy->source.clear();
            source = m_run.find(copy->source);
        }
        if (source || copy)
            m_run.promoted = (source ? source : copy)->path;
        // Unless the trainer has saved a new best since, the copy now shows the promotion and not its choice.
        if (const Checkpoint* earlier = byKey[promotion.trainerBest]; earlier && m_run.trainerBest == m_run.promoted)
            m_run.trainerBest = earlier->path;
        return {};
    }

    /// The trainer's own metric; else one that it put in the names; else the likeliest.
    void chooseMetric(const std::vector<std::string>& namedMetrics)
    {
        for (const std::vector<std::string>& names : {namedMetrics, m_run.metricNames()}) {
            if (const auto direction = names.empty() ? std::nullopt : guessDirection(names[0]);
                direction && !m_run.metric)
                m_run.metric = {names[0], *direction};
        }
        m_run.ownMetric = m_run.metric;
        m_run.metricIsChosen = m_chosen && std::ranges::count(m_run.metricNames(), m_chosen->name) > 0;
        if (m_run.metricIsChosen)
            m_run.metric = m_chosen;
    }

    void traceTrend()
    {
        constexpr std::size_t most = 48;
        const auto found = m_data.history.series.find(m_run.metric ? m_run.metric->name : "");
        if (found == m_data.history.series.end())
            return;
        const Series& all = found->second;
        const std::size_t count = std::min(all.size(), most);
        for (std::size_t i = 0; i < count; ++i)
            m_run.trend.push_back(all[count > 1 ? i * (all.size() - 1) / (count - 1) : 0]);
    }

    FolderTree& m_tree;
    Depth m_depth;
    FactsCache& m_facts;
    const Task& m_task;
    std::optional<RankingMetric> m_chosen;
    RunData m_data;
    Run& m_run = m_data.run;
};

} // namespace

Result<RunData> assembleRun(FolderTree& tree, RunParts parts, Depth depth, FactsCache& facts, const Task& task)
{
    return Assembler(tree, depth, facts, task).assemble(std::move(parts));
}

} // namespace cairn
