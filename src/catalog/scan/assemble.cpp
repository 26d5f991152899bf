// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/assemble.h"

#include "api/values/location.h"
#include "base/text.h"
#include "base/users.h"
#include "catalog/inference/evidence.h"
#include "catalog/inference/names.h"
#include "catalog/inference/parts.h"
#include "catalog/inference/torn.h"
#include "catalog/inference/vocabulary.h"
#include "catalog/layouts/declaration.h"
#include "catalog/layouts/layout.h"
#include "catalog/scan/curves.h"
#include "catalog/scan/doubts.h"
#include "catalog/scan/footprint.h"
#include "catalog/scan/opener.h"
#include "catalog/scan/ordering.h"
#include "catalog/scan/parameters.h"
#include "catalog/scan/pointers.h"
#include "catalog/scan/runhistory.h"
#include "catalog/scan/sidescores.h"
#include "catalog/scan/timeline.h"
#include "catalog/state/archived.h"
#include "catalog/state/lodgers.h"
#include "catalog/state/runstate.h"
#include "formats/shards.h"
#include "policy/ranking.h"

#include <algorithm>

namespace cairn {
namespace {

/// Reading a trainer's records says nothing of whether anyone uses its checkpoints.
bool mayBeReadByScans(const TreeEntry& file)
{
    const std::string& path = file.path.native();
    return path.ends_with(".json") || path.ends_with(".yaml") || path.ends_with("/training_args.bin");
}

class Assembler {
public:
    explicit Assembler(const Opener& opener)
        : m_opener(opener)
        , m_tree(opener.tree)
        , m_depth(opener.depth)
        , m_task(opener.task)
    {
    }

    Result<RunData> assemble(RunParts parts)
    {
        const Layout& layout = *parts.holdings.front().layout;
        gather(parts);
        findAnnexes(parts);
        adoptDeclarations(parts.holdings);
        m_run.home = layout.homeOf(m_run.path);
        m_run.insistsOnListedSaves = layout.insistsOnListedSaves();
        if (m_depth == Depth::Names)
            parts.logs.clear();
        layout.describe(m_tree, m_data, parts.logs, m_task);
        CAIRN_TRY(m_task.check());
        const std::vector<std::string> namedMetrics = m_run.metricNames();
        const bool hasOwnRecords = &layout != &plainLayout();
        if (m_depth != Depth::Names && !hasOwnRecords)
            addSideScores(m_tree.fs(), m_run);
        findOwner();
        findLastChange();
        addKeptCopies();
        measureFootprint(m_tree, m_run);

        if (m_depth != Depth::Names)
            CAIRN_TRY(readRunHistory(m_tree, parts.logs, parts.linePatterns(), m_data, m_task));
        const bool readsAll =
            m_depth >= Depth::Headers
            && std::ranges::all_of(m_run.checkpoints, [this](const auto& c) { return m_opener.isCheapToOpen(c); });
        if (readsAll)
            CAIRN_TRY(readAllInside());
        for (const Holding& holding : parts.holdings) {
            if (!holding.checkpoints.empty())
                holdForSnapshotAbove(m_tree, holding.folder, m_run);
        }
        addDanglingLinks(parts.dangling, m_run);
        if (m_depth == Depth::Deep)
            CAIRN_TRY(addBasesOfStrangers(m_opener, parts.holdings, m_run));
        CAIRN_TRY(traceCopies(m_opener, m_run));
        if (m_tree.find(m_run.path, stateFolderName))
            findArchived(m_tree.fs(), m_run);
        m_chosen = CAIRN_TRY(applyState(m_opener, m_run));
        if (!hasOwnRecords)
            placeCountedSaves(m_data);
        placeOnTimeline(m_data);
        addArchivedScores(m_tree.fs(), m_data, m_task);
        const bool latestIsRecorded = !m_run.latest.empty();
        orderCheckpoints(m_run);
        if (m_depth == Depth::Newest && !latestIsRecorded)
            CAIRN_TRY(weighLastCopies());
        followAllPointers(parts.holdings);
        markTornSaves(m_run);
        if (m_depth >= Depth::Shallow)
            CAIRN_TRY(weighEvidence(m_opener, m_data, readsAll));
        if (readsAll || m_depth == Depth::Newest)
            markUndersized(m_run);
        m_run.isUnfinished = m_run.isUnfinished || showsACrash();
        m_run.logsAreBehind = logsAreBehind(m_data);
        if (m_run.trainerBest.empty() && namedMetrics.empty())
            m_run.trainerBest = lastNamedBest();
        chooseMetric(layout.keepsOwnLog() ? std::vector<std::string>() : namedMetrics);
        weighEvaluations(CAIRN_TRY(applyEvaluations(m_opener, m_data)));
        adoptChosenMetric();
        CAIRN_TRY(chooseBest(m_run));
        std::ranges::move(problemsOfRecordedBests(m_run), std::back_inserter(m_run.problems));
        traceCurves(m_data);
        if (m_depth >= Depth::Shallow) {
            findStaleShards();
            m_run.parameters = readParameters(m_tree, m_run, m_task, m_data.history.parameters);
        }
        return std::move(m_data);
    }

private:
    void gather(RunParts& parts)
    {
        m_run.path = parts.path;
        m_run.bytes = parts.bytes;
        m_run.links = std::move(parts.links);
        m_run.problems = std::move(parts.problems);
        m_run.mounts = std::move(parts.mounts);
        m_run.via = std::move(parts.via);
        for (Link& link : m_run.links)
            link.target = m_run.knownAs(link.target);
        for (const Path& log : parts.logs) {
            const DirEntry* entry = m_tree.find(log.parent_path(), nameOf(log));
            const bool isPlain = entry && entry->info.type == FileType::File;
            m_run.logs.push_back({log, isPlain ? entry->info : statTarget(m_tree.fs(), log).value_or(FileInfo())});
        }
        for (Holding& holding : parts.holdings) {
            const std::string place =
                holding.folder == m_run.path ? "" : relativePath(holding.folder, m_run.path).native() + "/";
            for (Checkpoint& checkpoint : holding.checkpoints) {
                checkpoint.series.insert(0, place);
                m_run.checkpoints.push_back(std::move(checkpoint));
            }
            std::ranges::move(holding.leftovers, std::back_inserter(m_run.leftovers));
        }
        joinSisters(parts.holdings);
    }

    void joinSisters(const std::vector<Holding>& holdings)
    {
        std::map<Path, const Holding*> byParent;
        for (const Holding& holding : holdings) {
            const bool liesInRun = holding.folder != m_run.path && isWithin(holding.folder, m_run.path);
            if (liesInRun && holding.run.empty() && hasSisterFolder(m_tree, holding.folder))
                byParent.emplace(holding.folder.parent_path(), &holding);
        }
        for (const auto& [parent, holding] : byParent) {
            const Path& above = parent;
            const auto sisters = std::ranges::stable_partition(
                m_run.checkpoints, [&](const Checkpoint& c) { return c.path.parent_path().parent_path() != above; });
            std::vector<Checkpoint> joined(std::move_iterator(sisters.begin()), std::move_iterator(sisters.end()));
            m_run.checkpoints.erase(sisters.begin(), sisters.end());
            joinSaves(m_tree, joined, sparesInSisters(m_tree, holding->folder), true);
            std::ranges::move(joined, std::back_inserter(m_run.checkpoints));
        }
    }

    void adoptDeclarations(const std::vector<Holding>& holdings)
    {
        const Declaration* declaration = holdings.front().declaration;
        m_run.layout = declaration ? declaration->name : plainLayout().name();
        if (declaration) {
            m_data.firstEpochOfNames = declaration->firstEpoch;
            m_data.firstEpochOfLog = declaration->firstLoggedEpoch;
            m_run.epochsFromZero = declaration->firstEpoch == 0;
        }
        // A layout that cannot be read may be one that keeps files.
        for (const Holding& holding : holdings) {
            for (const Error& problem : ownLayoutsFor(m_tree, holding.folder).problems) {
                if (std::ranges::count(m_run.holds, problem.path, &Error::path) == 0)
                    m_run.hold(problem);
            }
        }
    }

    void findAnnexes(const RunParts& parts)
    {
        const auto consider = [&](const Path& folder) {
            if (m_tree.find(folder, stateFolderName) && std::ranges::count(m_run.annexes, folder) == 0)
                m_run.annexes.push_back(folder);
        };
        for (const Mount& mount : m_run.mounts) {
            consider(mount.home);
            consider(mount.target);
        }
        if (m_tree.find(m_run.path.parent_path(), stateFolderName) && isLodger(m_tree.fs(), m_run.path)) {
            consider(m_run.path.parent_path());
            if (const auto link = linkToLodger(m_tree.fs(), m_run.path))
                m_run.stateProblem = m_run.problems.emplace_back(
                    Error{ErrorKind::Refused, m_run.path,
                          fmt::format("Accelerate reads it as {}, so name that to change it", link->native())});
        }
        for (const Holding& holding : parts.holdings) {
            if (holding.folder != m_run.path)
                consider(behind(m_run.mounts, holding.folder));
            if (!holding.isReadStrictly)
                continue;
            m_run.strictFolders.push_back(holding.folder);
            if (m_tree.find(holding.folder, stateFolderName))
                m_run.problems.push_back({ErrorKind::Refused, stateFolder(holding.folder),
                                          "Accelerate fails on it; a repair, or any other change, moves it out"});
        }
    }

    void findOwner()
    {
        const DirEntry* entry = m_tree.find(m_run.path.parent_path(), nameOf(m_run.path));
        const bool isListed = entry && entry->info.type == FileType::Folder;
        m_run.user =
            userNamed((isListed ? entry->info : statTarget(m_tree.fs(), m_run.path).value_or(FileInfo())).owner);
        m_run.isOwn = m_run.user == currentUser();
        if (liesInArchive(m_run.path))
            m_run.stateProblem = m_run.problems.emplace_back(
                Error{ErrorKind::Refused, m_run.path, "it is part of an archive; recall it to change it"});
    }

    void findLastChange()
    {
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            m_run.modified = std::max(m_run.modified, checkpoint.modified);
            for (const TreeEntry& file : checkpoint.files)
                m_run.accessed = std::max(m_run.accessed, mayBeReadByScans(file) ? 0 : file.info.accessed);
        }
        for (const Leftover& leftover : m_run.leftovers)
            m_run.modified = std::max(m_run.modified, leftover.modified);
        for (const TreeEntry& log : m_run.logs)
            m_run.modified = std::max(m_run.modified, log.info.modified);
    }

    void findStaleShards()
    {
        const auto mayBeShard = [](const TreeEntry& file) { return contains(file.path.native(), "-of-"); };
        for (const Checkpoint& checkpoint : m_run.checkpoints) {
            std::vector<Path> shards;
            for (const TreeEntry& file : checkpoint.files) {
                if (checkpoint.isFolder && mayBeShard(file))
                    shards.push_back(file.path);
            }
            for (const Path& shard : staleShardsAmong(m_tree.fs(), shards)) {
                const FileInfo& info = std::ranges::find(checkpoint.files, shard, &TreeEntry::path)->info;
                m_run.leftovers.push_back({shard, "a shard of an earlier save, which the index does not list",
                                           checkpoint.path, info.size, info.modified});
            }
        }
    }

    /// Whether the last thing that the trainer did was a save that failed, or one that it made on being preempted.
    bool showsACrash() const
    {
        const Checkpoint* latest = m_run.find(m_run.latest);
        if (!latest)
            return false;
        const auto isNoOlder = [&](Timestamp time) { return time + 2 * nanosPerSecond >= latest->modified; };
        const auto showsPreemption = [&](const Checkpoint& c) {
            return isNoOlder(c.modified)
                   && hasWord(nameOf(c.path), {"hpc", "preempt", "preempted", "interrupt", "interrupted", "exception"});
        };
        return verdictOf(latest->findings) == Verdict::Corrupt || latest->kind == CheckpointKind::Backup
               || latest->hasFinding(FindingCode::Incomplete) || std::ranges::any_of(m_run.checkpoints, showsPreemption)
               || std::ranges::any_of(m_run.leftovers, isNoOlder, &Leftover::modified);
    }

    /// Some loops save each new best as `best_epoch_<n>`.
    Path lastNamedBest() const
    {
        Path last;
        for (const Checkpoint& c : m_run.checkpoints) {
            if (c.isOriginal() && (c.step || c.epoch) && hasWord(nameOf(c.path), {"best"}))
                last = c.path;
        }
        return last;
    }

    void addKeptCopies()
    {
        for (const Path& holder : ownStateHolders(m_run)) {
            if (!m_tree.find(holder, keptFolderName))
                continue;
            const Path folder = holder / keptFolderName;
            Holding kept = discoverByName(m_tree, folder);
            joinParts(m_tree, kept, true);
            for (const DirEntry& entry : m_tree.list(folder)) {
                if (!entry.name.starts_with('.') && !kept.owns(folder / entry.name))
                    kept.checkpoints.push_back(
                        checkpointAt(m_tree, folder / entry.name, entry.info, CheckpointKind::Kept));
            }
            for (Checkpoint& copy : kept.checkpoints) {
                copy.kind = CheckpointKind::Kept;
                m_run.checkpoints.push_back(std::move(copy));
            }
        }
    }

    Result<> readAllInside()
    {
        std::vector<std::shared_ptr<const StoredFacts>> held;
        std::vector<const StoredFacts*> all;
        for (Checkpoint& checkpoint : m_run.checkpoints) {
            const StoredFacts* facts = held.emplace_back(CAIRN_TRY(m_opener.readInto(checkpoint))).get();
            all.push_back(facts);
            const bool isInferred = checkpoint.basis < Basis::Layout;
            if (facts->makeup == Makeup::Data && isInferred && !facts->storedBase
                && !insistsOnModel(nameOf(checkpoint.path)))
                checkpoint.basis = Basis::Data;
            for (const Path& base : facts->bases)
                checkpoint.bases.push_back(m_run.knownAs(base));
            if (facts->value("is_full") && m_run.layout == plainLayout().name())
                m_run.layout = "incremental";
        }
        adoptCallbackRecords(all, m_run);
        return {};
    }

    /// Settles by what they store whether a `last.*` is later than the newest save, where names left it to times.
    Result<> weighLastCopies()
    {
        const auto isLast = [](const Checkpoint& c) { return c.kind == CheckpointKind::LastCopy; };
        if (std::ranges::none_of(m_run.checkpoints, isLast))
            return {};
        const Checkpoint* latest = lastSaveOf(m_run);
        for (const Checkpoint& copy : m_run.checkpoints) {
            if (isLast(copy) && (!latest || CAIRN_TRY(isLater(copy, *latest))))
                latest = &copy;
        }
        m_run.latest = latest->path;
        return {};
    }

    Result<bool> isLater(const Checkpoint& copy, const Checkpoint& other) const
    {
        const auto own = CAIRN_TRY(m_opener.read(copy));
        const auto its = CAIRN_TRY(m_opener.read(other));
        if (own->epoch && its->epoch && own->epoch != its->epoch)
            return own->epoch > its->epoch;
        if (const auto step = its->step ? its->step : other.step; own->step && step)
            return own->step > step;
        if (const auto epoch = its->epoch ? its->epoch : other.epoch; own->epoch && epoch && own->epoch != epoch)
            return own->epoch > epoch && own->weightsSample != its->weightsSample;
        const bool isCopyOfIt = !own->weightsSample.empty() && own->weightsSample == its->weightsSample;
        return !isCopyOfIt && copy.modified > other.modified + 2 * nanosPerSecond;
    }

    /// Those beside the checkpoints, and in each folder from there up to the run.
    void followAllPointers(const std::vector<Holding>& holdings)
    {
        std::set<Path> folders{m_run.path};
        if (isCheckpointContainer(nameOf(m_run.path)))
            folders.insert(m_run.path.parent_path());
        for (const Holding& holding : holdings) {
            for (Path folder = holding.folder; folder != m_run.path && isWithin(folder, m_run.path);
                 folder = folder.parent_path())
                folders.insert(folder);
        }
        for (const Path& folder : folders)
            followPointers(m_tree, folder, m_run);
        for (const Holding& holding : holdings) {
            for (const Path& file : holding.pointers) {
                if (std::ranges::count(m_run.links, file, &Link::path) == 0)
                    followPointer(m_tree.fs(), file, m_run);
            }
        }
    }

    /// Those that the log marks as of validation. One that a best copy is named for comes first.
    std::vector<std::string> evaluatedMetrics() const
    {
        const std::set<std::string>& evaluated = m_data.history.evaluated;
        std::vector<std::string> names = byRelevance({evaluated.begin(), evaluated.end()});
        std::ranges::stable_partition(names, [&](const std::string& name) {
            const std::string start = fmt::format("best_{}_", replaceAll(name, "/", "_"));
            return std::ranges::any_of(m_run.checkpoints, [&](const Checkpoint& c) {
                return nameOf(c.path).starts_with(start + "epoch") || nameOf(c.path).starts_with(start + "iter");
            });
        });
        return names;
    }

    /// The trainer's own metric; else one that it put in the names; else the likeliest.
    void chooseMetric(const std::vector<std::string>& namedMetrics)
    {
        for (const std::vector<std::string>& names : {namedMetrics, evaluatedMetrics(), m_run.metricNames()}) {
            if (const auto direction = names.empty() ? std::nullopt : guessDirection(names[0]);
                direction && !m_run.metric)
                m_run.metric = {names[0], *direction};
        }
    }

    /// A score of the user's own says more than a training loss, but does not displace the run's validation.
    void weighEvaluations(const std::vector<std::string>& names)
    {
        const bool hasBetter = m_run.metric && !isTrainingMetric(m_run.metric->name);
        if (const auto direction = names.empty() ? std::nullopt : guessDirection(names[0]); direction && !hasBetter)
            m_run.metric = {names[0], *direction};
    }

    void adoptChosenMetric()
    {
        m_run.ownMetric = m_run.metric;
        m_run.metricIsChosen = m_chosen && std::ranges::count(m_run.metricNames(), m_chosen->name) > 0;
        if (m_run.metricIsChosen)
            m_run.metric = m_chosen;
    }

    const Opener& m_opener;
    FolderTree& m_tree;
    Depth m_depth;
    const Task& m_task;
    std::optional<RankingMetric> m_chosen;
    RunData m_data;
    Run& m_run = m_data.run;
};

} // namespace

const std::vector<LinePattern>& RunParts::linePatterns() const
{
    static const std::vector<LinePattern> none;
    return holdings.front().declaration ? holdings.front().declaration->lines : none;
}

Result<RunData> assembleRun(FolderTree& tree, RunParts parts, Depth depth, FactsCache& facts, const Task& task)
{
    const Opener opener{tree, depth, facts, task};
    return Assembler(opener).assemble(std::move(parts));
}

} // namespace cairn
